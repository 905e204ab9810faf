// Calls to the gateway. The token is in localStorage, not in a cookie, which
// every other port of localhost would be sent too.

const tokenName = "bailey-token";

/** Fires "logout" when the gateway no longer takes the token. */
export const session = new EventTarget();

export class Refusal extends Error {
  /** @param {{error?: string, code?: string}} reply */
  constructor(reply) {
    super(reply.error);
    this.code = reply.code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export function hasCode(error, code) {
  return error instanceof Refusal && error.code === code;
}

export function loggedIn() {
  return localStorage.getItem(tokenName) !== null;
}

/** @param {string} code */
export async function logIn(code) {
  localStorage.setItem(tokenName, (await call("gateway/login", { code })).token);
}

export async function logOut() {
  await call("gateway/logout", {});
  forget();
}

function forget() {
  localStorage.removeItem(tokenName);
  session.dispatchEvent(new Event("logout"));
}

/** @returns {never} */
function unreachable() {
  throw new Error("Bailey cannot be reached. Is it running?");
}

/**
 * @param {string} name
 * @param {unknown} argument
 * @param {AbortSignal} [signal]
 */
async function post(name, argument, signal) {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${localStorage.getItem(tokenName) ?? ""}` },
    body: JSON.stringify(argument) + "\n",
    signal,
  }).catch(unreachable);
  if (response.ok) return response;
  const refusal = new Refusal(await response.json().catch(unreachable));
  if (refusal.code === "login" && name !== "gateway/login") forget();
  throw refusal;
}

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} argument
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, argument) {
  return (await post(name, argument)).json().catch(unreachable);
}

/**
 * Hands each the events of a stream, until it ends or is cut.
 * @template {keyof Streams} Name
 * @param {Name} name
 * @param {Streams[Name][0]} argument
 * @param {AbortSignal} signal
 * @param {(event: Streams[Name][1]) => void} each
 */
export async function stream(name, argument, signal, each) {
  const body = (await post(name, argument, signal)).body ?? unreachable();
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value } = await reader.read().catch(unreachable);
    if (value === undefined || signal.aborted) return;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const frame of lines.map((line) => JSON.parse(line))) {
      if (frame.error) throw new Refusal(frame);
      if ("event" in frame) each(frame.event);
    }
  }
}
