// Showing and saving files. None is ever a document of the app's own: text is drawn as
// text, and anything else comes from the gateway's sandboxed links.

import { call, download } from "./api.js";
import { markdown } from "./chat/markdown.js";
import { el } from "./dom.js";
import { verbatim } from "./parts.js";
import { buttons, deliberate, dialog, hint } from "./ui.js";
import { t } from "./words.js";

const longestText = 1 << 20;

/**
 * Has the browser keep a download.
 * @param {Api.LinkedFile} file
 */
export async function save(file) {
  el("a", { href: await call("gateway/file.link", { ...file, save: true }), download: file.name.split("/").pop() }).click();
}

/**
 * @param {string} name
 * @param {number} size
 */
async function content(name, size) {
  const is = (/** @type {string} */ kinds) => kinds.split(" ").includes(name.split(".").pop()?.toLowerCase() ?? "");
  if (is("png jpg jpeg gif webp avif svg")) return el("img", { src: await call("gateway/file.link", { name }), alt: name });
  if (is("html htm")) return el("iframe", { sandbox: "", src: await call("gateway/file.link", { name }), title: name });
  if (!is("md txt csv tsv json log ics") || size > longestText) return hint(t`Save this file to open it.`);
  const text = await (await download("store/files.get", name)).text();
  return is("md") ? markdown(text) : verbatim(text);
}

/**
 * @param {string} name
 * @param {...Child} controls
 */
export async function preview(name, ...controls) {
  const file = (await call("store/files.list", name.slice(0, Math.max(0, name.lastIndexOf("/"))))).find((file) => file.name === name);
  if (!file) throw new Error(t`That file is no longer there.`);
  const made = name.startsWith("/workspace/");
  return dialog(name.split("/").pop() ?? "", async () => [
    el("div", { className: "preview", tabIndex: 0 }, await content(name, file.size)),
    made && hint(t`Your agent made this file. Once it is saved and opened elsewhere, Bailey cannot stop what it loads.`),
    buttons(controls, deliberate(t`Save to this device`, () => save({ name }))),
  ], "wide");
}
