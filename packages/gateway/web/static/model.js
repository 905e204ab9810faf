// The form that sets the model and its daily cap.

import { call } from "./api.js";
import { attempt, byId, count, el } from "./dom.js";

const other = { title: "Another", where: "Any compatible server", api: "openai", url: "", example: "" };
const presets = [
  { title: "Ollama", where: "On this computer", api: "openai", url: "http://localhost:11434/v1", example: "qwen3" },
  { title: "llama.cpp", where: "On this computer", api: "openai", url: "http://localhost:8080/v1", example: "local" },
  { title: "Anthropic", where: "Needs a key", api: "anthropic", url: "https://api.anthropic.com/v1", example: "claude-sonnet-5-5" },
  { title: "OpenAI", where: "Needs a key", api: "openai", url: "https://api.openai.com/v1", example: "gpt-6-sol" },
  { title: "OpenRouter", where: "Needs a key", api: "openai", url: "https://openrouter.ai/api/v1", example: "vendor/model" },
  other,
];

/** @param {string} id */
const input = (id) => byId(id, HTMLInputElement);
const [url, name, key] = [input("model-url"), input("model-name"), input("model-key")];
const [embedding, context, cap] = [input("model-embedding"), input("model-context"), input("cap")];
const api = byId("model-api", HTMLSelectElement);
const save = byId("model-save", HTMLButtonElement);

/** @type {Model | undefined} */
let current;
let close = () => {};

const choices = presets.map((preset) => {
  const radio = el("input", { type: "radio", name: "preset", onchange: () => fill(preset) });
  byId("presets").append(el("label", {}, radio, preset.title, el("small", {}, preset.where)));
  return { preset, radio };
});

/**
 * Fills the form in.
 * @param {Model | undefined} model the one that is set
 * @param {() => void} done called when the owner has finished
 */
export function editModel(model, done) {
  [current, close] = [model, done];
  const chosen = model ? (presets.find((preset) => preset.url === model.url) ?? other) : presets[0];
  for (const { preset, radio } of choices) radio.checked = preset === chosen;
  fill(chosen, model);
  byId("model-close").hidden = !model;
  byId("cap-form").hidden = true;
  if (model) attempt(byId("model-error"), () => call("model/usage", {}).then(showTokens));
}

/**
 * @param {typeof other} preset
 * @param {Model} [model]
 */
function fill(preset, model) {
  api.value = (model ?? preset).api;
  url.value = (model ?? preset).url;
  name.value = model?.name ?? "";
  name.placeholder = preset.example && `For example, ${preset.example}`;
  embedding.value = model?.embedding ?? "";
  context.placeholder = model ? `Ask the server (now ${model.context})` : "Ask the server";
  key.value = context.value = byId("model-error").textContent = ""; // a key is for one provider
  describe();
}

const nearby = /^([^.]+|.+\.(internal|local)|(127|10|192\.168|172\.(1[6-9]|2\d|3[01]))\.[\d.]+)$/;

/** Returns the address. Without a scheme, one that can only be nearby gets http. */
function address() {
  const typed = url.value.trim();
  if (typed.includes("://")) return URL.parse(typed);
  const secure = URL.parse(`https://${typed}`);
  return secure && nearby.test(secure.hostname) && !typed.includes(":443") ? URL.parse(`http://${typed}`) : secure;
}

/** Says who will see what. */
function describe() {
  const to = address();
  const seen = "all that Bailey reads and writes: your messages, its memory, and the files and pages that it opens";
  const exposed = to?.protocol === "http:" ? " Without https, so does anyone on the network in between." : "";
  byId("model-sees").textContent = ["localhost", "127.0.0.1", "host.internal"].includes(to?.hostname ?? "")
    ? `The server on this computer sees ${seen}. With a local model, no provider does.`
    : `${to?.hostname || "The provider"} will see ${seen}.${exposed} It never sees your stored secrets.`;
  const kept = current && to?.origin === new URL(current.url).origin;
  key.placeholder = kept ? "Leave empty to keep the saved one" : "If the server needs one";
}

/** @param {Tokens} tokens */
function showTokens(tokens) {
  byId("cap-form").hidden = false;
  cap.valueAsNumber = tokens.cap;
  byId("cap-used").textContent = `Used today: ${tokens.today.counted.toLocaleString("en")} of ${count(tokens.cap, "token")}.`;
}

url.addEventListener("input", describe);
byId("model-close").addEventListener("click", () => close());

byId("model-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const label = save.textContent;
  [save.disabled, save.textContent] = [true, "Testing…"];
  await attempt(byId("model-error"), async () => {
    await call("model/set", {
      api: api.value, url: address()?.href ?? url.value, name: name.value, key: key.value,
      embedding: embedding.value, context: Number(context.value),
    });
    key.value = "";
    close();
  });
  [save.disabled, save.textContent] = [false, label];
});

byId("cap-form").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(byId("cap-error"), () => call("model/cap", cap.valueAsNumber).then(showTokens));
});
