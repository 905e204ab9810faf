// The parts that every page is made of.

import { byId, el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { sentence, t } from "./words.js";

/** @typedef {import("./icons.js").Icon} Icon */

/** Draws the page again from what the appliance now says. */
export const refresh = () => void dispatchEvent(new Event("refresh"));

/** @param {string} path such as "chat/main" */
export const go = (path) => void (location.hash = `#/${path}`);

let fading = 0;

/** @param {string} text */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => fill(byId("toast")), 3000 + text.length * 50);
}

export const errorPlace = () => el("p", { className: "error", role: "alert" });

/**
 * Runs work for a control, once at a time, and shows near it why it failed.
 * @param {HTMLElement} control
 * @param {() => unknown} work
 */
export async function attempt(control, work) {
  if (control.ariaBusy) return;
  const place = control.closest(":has(> .error)")?.querySelector(":scope > .error");
  if (place) fill(place);
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    if (place) fill(place, sentence(error)).scrollIntoView({ block: "nearest" });
    else toast(sentence(error));
  }
  control.ariaBusy = null;
}

/**
 * @param {Child} label
 * @param {() => unknown} work
 * @param {string} [look] "primary", "quiet" or "danger"
 */
export function button(label, work, look = "") {
  const self = el("button", { type: "button", className: look }, label);
  self.onclick = () => attempt(self, work);
  return self;
}

/** Milliseconds for which a button that lets data out is dead after it appears or moves, so that no click meant for something else lands on it. */
export const settling = 800;

/**
 * Such a button in a dialog. The agent chooses where its link lies, and so where a double click ends.
 * @param {string} label
 * @param {() => unknown} work
 */
export function deliberate(label, work) {
  const self = Object.assign(button(label, work, "primary"), { disabled: true });
  setTimeout(() => (self.disabled = false), settling);
  return self;
}

/**
 * A button that changes something, after which the page is drawn again.
 * @param {Child} label
 * @param {() => Promise<unknown>} work
 * @param {string} [look]
 */
export const action = (label, work, look) => button(label, () => work().then(refresh), look);

/**
 * @param {Icon} name
 * @param {string} label
 * @param {(() => unknown) | string} work or the path of a page
 */
export function iconButton(name, label, work) {
  const control = typeof work === "string" ? el("a", { href: `#/${work}` }, icon(name)) : button(icon(name), work);
  return Object.assign(control, { className: "round", ariaLabel: label, title: label });
}

/**
 * @param {Child} label
 * @param {string} path
 */
export const pageLink = (label, path, look = "") => el("a", { className: `button ${look}`, href: `#/${path}` }, label);

/** @param {...Child} controls */
export const buttons = (...controls) => el("div", "buttons", controls);

/**
 * @param {string} text
 * @param {string} [look] "good" or "bad"
 */
export const badge = (text, look = "") => el("span", `badge ${look}`, text);

/** @param {Child} text */
export const hint = (text) => el("p", "hint", text);

/**
 * Opens a dialog. It leaves the page when it is closed.
 * @param {string} title
 * @param {(close: () => void) => Child | Promise<Child>} content
 */
export async function dialog(title, content, look = "") {
  const box = el("dialog", { className: look, ariaLabel: title, onclose: () => box.remove() });
  const close = () => box.close();
  const body = await content(close);
  document.body.append(fill(box, el("header", "", el("h2", { dir: "auto" }, title), iconButton("close", t`Close`, close)), body, errorPlace()));
  box.showModal();
  if (!matchMedia("(pointer: coarse)").matches) /** @type {HTMLElement?} */ (box.querySelector("input:checked, input:not([type=radio]), textarea, select"))?.focus();
}

/**
 * What a page shows when it has nothing to list.
 * @param {Icon} name
 * @param {string} title
 * @param {string} text
 * @param {...Child} controls
 */
export const empty = (name, title, text, ...controls) => el("div", "empty", icon(name), el("h2", "", title), hint(text), controls);
