// Forms and their fields.

import { el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { closeDialogs } from "./parts.js";
import { attempt, button, buttons, dialog, errorPlace, refresh, toast } from "./ui.js";
import { sentence, t } from "./words.js";

/** For a name or an address, which a phone must not correct. */
export const exact = { autocapitalize: "off", spellcheck: false, autocomplete: "off" };
export const needed = { ...exact, required: true };
export const secret = { type: "password", autocomplete: "new-password" };

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 */
export const labelled = (label, control, help) => el("label", "field", el("span", "", label), control, help && el("small", "", help));

/**
 * A text field. With rows it has several lines.
 * @param {string} label
 * @param {string} name
 * @param {Record<string, unknown>} [properties]
 * @param {string} [help]
 */
export const field = (label, name, properties = {}, help) => labelled(label, el(properties.rows ? "textarea" : "input", { name, ...properties }), help);

/**
 * @param {string} name
 * @param {Record<string, string>} options each title by its value
 * @param {string} [chosen]
 */
export function select(name, options, chosen) {
  return el("select", { name }, Object.entries(options).map(([value, title]) => el("option", { value, selected: value === chosen }, title)));
}

/**
 * @param {string} label
 * @param {string} name
 */
export const tick = (label, name, checked = false) => el("label", "tick", el("input", { type: "checkbox", name, checked }), label);

/**
 * A choice among tiles.
 * @param {string} label
 * @param {string} name
 * @param {Record<string, Child>} options each face by its value
 * @param {string} chosen
 * @param {(value: string) => unknown} [changed]
 */
export function tiles(label, name, options, chosen, changed) {
  return el("fieldset", `tiles ${name}`, el("legend", "", label), Object.entries(options).map(([value, face]) =>
    el("label", "", el("input", { type: "radio", name, value, checked: value === chosen, onchange: () => changed?.(value) }), face)));
}

/**
 * A form that shows why it was refused, and keeps what was typed.
 * @param {Child} fields
 * @param {string} label of its button
 * @param {(values: Values) => unknown} submit
 * @param {...Child} more controls beside the button
 */
export function form(fields, label, submit, ...more) {
  const save = el("button", "primary", label);
  const self = el("form", "", fields, errorPlace(), buttons(more, save));
  self.onsubmit = (event) => {
    event.preventDefault();
    attempt(save, () => submit(/** @type {Values} */ (Object.fromEntries(new FormData(self)))));
  };
  return self;
}

/**
 * Opens a form in a dialog.
 * @param {string} title
 * @param {Form} make
 */
export function edit(title, make) {
  return dialog(title, () => make(() => {
    closeDialogs();
    toast(t`Saved.`);
    refresh();
  }));
}

/**
 * A button that opens a form.
 * @param {string} title
 * @param {Form} make
 */
export const adder = (title, make, look = "quiet") => button([icon("plus"), title], () => edit(title, make), look);

/**
 * Gives an address https:// if it was typed without a scheme.
 * @param {string} typed
 */
export const withScheme = (typed) => (typed.includes("://") ? typed.trim() : `https://${typed.trim()}`);

/**
 * A field that searches as the owner types, and puts the latest answer in place.
 * @param {string} label
 * @param {(text: string) => Promise<Child>} search
 * @param {HTMLElement} place
 */
export function searchBox(label, search, place) {
  const input = el("input", { type: "search", ariaLabel: label, placeholder: label });
  let timer = 0;
  input.oninput = () => {
    clearTimeout(timer);
    const mine = (timer = setTimeout(async () => {
      const found = await search(input.value.trim()).catch((error) => el("p", "error", sentence(error)));
      if (mine === timer) fill(place, found);
    }, 150));
  };
  return el("search", "", icon("search"), input);
}
