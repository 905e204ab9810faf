// The chat: its history, the answer being written, and the owner's next message.

import { call, stream } from "./api.js";
import { attempt, byId } from "./dom.js";
import { format } from "./format.js";
import { repeat } from "./live.js";
import { addToLog, clearLog } from "./log.js";

const pageSize = 100;
const scroller = byId("scroller");
const text = byId("text", HTMLTextAreaElement);
const send = byId("send", HTMLButtonElement);
const earlier = byId("earlier", HTMLButtonElement);
const problem = byId("chat-error");

/** @type {Message[]} */
let messages = [];
let draft = "";
let frame = 0;
let atEnd = true;

/** A message that may have arrived goes again under the same key, so it is stored once. */
let unsent = { text: "", key: "" };

/** @param {AbortSignal} signal */
export function followChat(signal) {
  repeat(signal, 1000, async (well) => {
    if (messages.length === 0) await loadEarlier();
    await stream("store/chat.watch", { after: messages.at(-1)?.id ?? 0 }, signal, (event) => {
      well();
      apply(event);
    });
  });
}

async function loadEarlier() {
  const page = (await call("store/chat.history", { before: messages[0]?.id, limit: pageSize })) ?? [];
  const below = scroller.scrollHeight - scroller.scrollTop;
  messages = [...page.filter((message) => message.id < (messages[0]?.id ?? Infinity)), ...messages];
  earlier.hidden = page.length < pageSize;
  clearLog();
  messages.forEach(addToLog);
  scroller.scrollTop = scroller.scrollHeight - below;
}

/** @param {ChatEvent} event */
function apply({ message, text, state }) {
  draft = state ? (state.draft ?? "") : draft + (text ?? "");
  if (message && message.id > (messages.at(-1)?.id ?? 0)) {
    messages.push(message);
    addToLog(message);
    if (message.role === "assistant" && !message.notice) draft = "";
  }
  if (state) {
    const busy = Boolean(state.tasks?.length);
    const steps = state.steps?.map((step) => [step.tool, step.detail].filter(Boolean).join(": ")).join("; ");
    byId("stop").hidden = !busy;
    byId("activity").textContent = busy ? steps || "Working…" : "";
  }
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    byId("draft").replaceChildren(...format(draft));
    keepAtEnd();
  });
}

function keepAtEnd() {
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

async function submit() {
  if (text.value.trim() === "" || send.disabled) return;
  if (unsent.text !== text.value) unsent = { text: text.value, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  send.disabled = atEnd = true;
  await attempt(problem, async () => {
    await call("store/chat.send", unsent);
    if (text.value.startsWith(unsent.text)) text.value = text.value.slice(unsent.text.length).trimStart();
    unsent = { text: "", key: "" };
  });
  send.disabled = false;
  text.focus();
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
text.addEventListener("keydown", (event) => {
  // On a touch keyboard, and while a character is being composed, Enter is part of the text.
  const composing = event.isComposing || event.keyCode === 229; // Safari sets only the second
  if (event.key !== "Enter" || event.shiftKey || composing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  submit();
});
byId("stop").addEventListener("click", () => attempt(problem, () => call("store/chat.stop", {}).then(() => text.focus())));
earlier.addEventListener("click", () => attempt(problem, loadEarlier));

let lastTop = 0;
scroller.addEventListener("scroll", () => {
  // Text that has arrived since the last scroll is no reason to stop following; scrolling up is.
  atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40 || (atEnd && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
});
new ResizeObserver(keepAtEnd).observe(scroller);
