// Links in what a model or a stranger wrote. An address can carry private data out, so none is ever
// an href, which a browser may look up or fetch unasked. A click shows all of it, and a second opens it.

import { el } from "../dom.js";
import { attempt, button, buttons, deliberate, dialog, hint } from "../ui.js";
import { t } from "../words.js";

/**
 * Text that flows with its line, and acts at a click or Enter.
 * @param {Child} content
 * @param {() => unknown} work
 */
function inlineControl(content, work) {
  const self = el("span", { className: "link", role: "link", tabIndex: 0 }, content);
  self.onclick = () => attempt(self, work);
  self.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    self.click();
  };
  return self;
}

/**
 * A link that always shows its host. What is not a web address, or leads into the app, stays text.
 * @param {string} address
 * @param {string} [label]
 */
export function link(address, label) {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.hostname === location.hostname) return label ? `${label} (${address})` : address;
  const host = el("bdi", { className: "host", dir: "ltr" }, url.host);
  return inlineControl(label ? [el("bdi", "", label), " ", host] : el("bdi", { dir: "ltr" }, url.href), () => confirmVisit(url));
}

/** @param {URL} url */
function confirmVisit(url) {
  return dialog(t`Open this address?`, (close) => [
    el("pre", { dir: "ltr" }, `${url.protocol}//`, el("b", "", url.host), url.href.slice(url.origin.length)),
    hint(t`You did not write this address. The site learns all of it, so check that it holds nothing private and no long code that you cannot explain.`),
    buttons(button(t`Cancel`, close), deliberate(t`Open`, () => {
      open(url.href, "_blank", "noopener,noreferrer");
      close();
    })),
  ]);
}

/**
 * A file on the appliance.
 * @param {string} name
 * @param {Child} label
 */
export const fileLink = (name, label) => inlineControl(label, async () => (await import("../files.js")).preview(name));
