// The model and the search service.

import { call, currentModel } from "../api.js";
import { el, fill } from "../dom.js";
import { exact, field, form, labelled, needed, secret, select, tiles } from "../form.js";
import { fold } from "../parts.js";
import { t } from "../words.js";

const [local, keyed] = [t`On your computer`, t`Needs a key`];
const presets = [
  { title: "Anthropic", where: keyed, api: "anthropic", url: "https://api.anthropic.com/v1", example: "claude-sonnet-5-5" },
  { title: "OpenAI", where: keyed, api: "openai", url: "https://api.openai.com/v1", example: "gpt-6-sol" },
  { title: "OpenRouter", where: keyed, api: "openai", url: "https://openrouter.ai/api/v1", example: "" },
  { title: "Ollama", where: local, api: "openai", url: "http://localhost:11434/v1", example: "qwen3" },
  { title: "llama.cpp", where: local, api: "openai", url: "http://localhost:8080/v1", example: "local" },
  { title: t`Another`, where: t`Any compatible server`, api: "openai", url: "", example: "" },
];

const nearby = /^([^.]+|.+\.(internal|local)|(127|10|192\.168|172\.(1[6-9]|2\d|3[01]))\.[\d.]+)$/;

/**
 * Reads an address. Without a scheme, one that can only be nearby gets http.
 * @param {string} typed
 */
function address(typed) {
  if ((typed = typed.trim()).includes("://")) return URL.parse(typed);
  const secure = URL.parse(`https://${typed}`);
  return secure && nearby.test(secure.hostname) && !typed.includes(":443") ? URL.parse(`http://${typed}`) : secure;
}

/** @param {URL | null} to */
function whoSees(to) {
  if (["localhost", "127.0.0.1", "host.internal"].includes(to?.hostname ?? "")) return t`With a model on your own computer, no provider sees anything.`;
  const who = to?.hostname || t`The provider`;
  return [t`${who} will see all that your agent reads and writes: your messages, its memory, and the mail, files and pages that it opens. It never sees your stored passwords or cards.`,
    to?.protocol === "http:" && " " + t`Without https, anyone on the network in between sees it too.`];
}

/** @type {LaterForm} */
export async function modelForm(done) {
  const current = await currentModel();
  const [fields, sees] = [el("div", "stack"), el("p", "note")];
  const chosen = current ? (presets.find(({ url }) => url === current.url) ?? presets[5]) : presets[0];

  /** @param {typeof chosen} preset a key is for one provider, so the fields are made anew */
  function draw(preset) {
    const model = preset === chosen ? current : undefined;
    const { url, api } = model ?? preset;
    fill(sees, whoSees(address(url)));
    const where = field(t`Address`, "url", { ...needed, value: url, inputMode: "url", oninput: (/** @type {any} */ event) => fill(sees, whoSees(address(event.target.value))) });
    fill(fields, preset.where !== keyed && where, sees,
      field(t`Model name`, "name", { ...needed, value: model?.name ?? preset.example }),
      field(t`Key`, "key", { ...secret, placeholder: model ? t`Leave empty to keep the saved one` : preset.where === keyed ? t`From your account at the provider` : t`If the server needs one` }),
      fold(t`More settings`, preset.where === keyed && where,
        labelled("API", select("api", { openai: t`OpenAI-compatible`, anthropic: "Anthropic" }, api)),
        field(t`Model for voice notes`, "transcription", { ...exact, value: model ? (model.transcription ?? "") : preset.title === "OpenAI" ? "whisper-1" : "" }),
        field(t`Embedding model, for searching memory`, "embedding", { ...exact, value: model?.embedding ?? "" }),
        field(t`Context, in tokens`, "context", { type: "number", min: 1024, value: model?.context ?? "", placeholder: t`Ask the server` })));
  }

  draw(chosen);
  const faces = Object.fromEntries(presets.map(({ title, where }, i) => [i, [title, el("small", "", where)]]));
  return form([tiles(t`Where it runs`, "preset", faces, String(presets.indexOf(chosen)), (i) => draw(presets[Number(i)])), fields], t`Test and save`,
    ({ url, api, name, key, embedding, transcription, context }) => {
      const inherited = name !== current?.name && Number(context) === current?.context; // it was the old model's
      return call("model/set", { url: address(url)?.href ?? url, api, name, key, embedding, transcription, context: inherited ? 0 : Number(context) }).then(done);
    });
}

/** @type {LaterForm} */
export async function searchForm(done) {
  const current = await call("search/get");
  const fields = el("div", "stack");
  /** @param {string} api */
  const draw = (api) => fill(fields, api === "brave"
    ? field(t`Key`, "key", { ...secret, required: true }, t`Get one at api-dashboard.search.brave.com.`)
    : field(t`Address`, "url", { ...needed, inputMode: "url", value: current.api === api ? current.url : "" }));
  const faces = { brave: ["Brave Search", el("small", "", keyed)], searxng: ["SearXNG", el("small", "", t`Your own server`)] };
  return form([tiles(t`Service`, "api", faces, current.api || "brave", draw), el("p", "note", t`The service sees what is searched for.`), draw(current.api || "brave")],
    t`Test and save`, ({ api, key, url = "https://api.search.brave.com" }) => call("search/set", { api, key, url: address(url)?.href ?? url }).then(done));
}
