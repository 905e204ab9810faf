// Lists, sections and charts: the parts of the pages other than the chat.

import { link } from "./chat/links.js";
import { el } from "./dom.js";
import { icon } from "./icons.js";
import { badge, button, buttons, dialog, hint, refresh } from "./ui.js";
import { day, t } from "./words.js";

/** @typedef {import("./icons.js").Icon} Icon */

/**
 * @param {string} title
 * @param {Child} control beside the title
 * @param {...Child} content
 */
export const section = (title, control, ...content) => el("section", "", el("header", "", el("h2", "", title), control), content);

/** @param {...Child} content */
export const panel = (...content) => el("div", "panel", content);

/**
 * One line of a list. With open, which is a function or a page's path, all of it is a control.
 * @param {{icon?: Icon, title: Child, detail?: Child, end?: Child, open?: (() => unknown) | string}} line
 */
export function row({ icon: name, title, detail, end, open }) {
  const text = el("span", "text", el("bdi", "", title), detail && el("small", "", detail));
  const content = [name && el("span", "tile", icon(name)), text, end && el("span", "end", end), open && icon("next")];
  if (typeof open === "string") return el("li", "", el("a", { className: "row", href: `#/${open}` }, content));
  return el("li", "", open ? button(content, open, "row") : el("div", "row", content));
}

/**
 * @param {Child[]} lines
 * @param {string} [none] what to say if there are none
 */
export const rows = (lines, none) => (lines.some(Boolean) ? el("ul", "rows", lines) : none && panel(hint(none)));

/**
 * Lists things under the heading that each belongs to, in their order.
 * @template T
 * @param {T[]} things
 * @param {(thing: T) => string} heading
 * @param {(thing: T) => Child} draw
 */
export const grouped = (things, heading, draw) => [...Map.groupBy(things, heading)].map(([title, some]) => section(title, null, rows(some.map(draw))));

/**
 * Links between the views of a page.
 * @param {string} page
 * @param {string} current
 * @param {Record<string, string>} views each title by its path
 */
export function tabs(page, current, views) {
  return el("nav", { className: "tabs", ariaLabel: t`Views` },
    Object.entries(views).map(([view, title]) => el("a", { href: `#/${page}/${view}`, ariaCurrent: view === current ? "page" : null }, title)));
}

/** @param {...[string, Child]} pairs those without a value are left out */
export const facts = (...pairs) => el("dl", "", pairs.map(([name, value]) => value && [el("dt", "", name), el("dd", { dir: "auto" }, value)]));

/**
 * @param {string} title
 * @param {...Child} content
 */
export const fold = (title, ...content) => el("details", "", el("summary", "", title), content);

/** @param {string} text */
export const prose = (text) => el("p", { className: "prose", dir: "auto" }, text);

/** @param {string} text */
export const verbatim = (text) => el("pre", "", text);

/**
 * @param {string} label
 * @param {number} value
 * @param {number} max
 * @param {string} text the two in words
 */
export function meter(label, value, max, text) {
  return el("label", "meter", el("span", "", label), el("small", "", text), el("progress", { max: max || 1, value, className: value > 0.9 * max ? "full" : "" }));
}

/**
 * A bar for each of the last 30 days.
 * @param {{time: string, value: number}[]} points
 * @param {(value: number) => string} format
 */
export function chart(points, format) {
  const days = Array.from({ length: 30 }, (_, i) => new Date().setDate(new Date().getDate() - 29 + i));
  const byDay = Map.groupBy(points, (point) => new Date(point.time).toDateString());
  const sums = days.map((time) => (byDay.get(new Date(time).toDateString()) ?? []).reduce((sum, point) => sum + point.value, 0));
  const [top, labels] = [Math.max(...sums), days.map((time, i) => `${day(time)}: ${format(sums[i])}`)];
  const bars = sums.map((sum, i) => {
    const bar = el("i", { title: labels[i], className: sum ? "" : "none" });
    bar.style.height = `${(100 * sum) / (top || 1)}%`;
    return bar;
  });
  return el("figure", "chart",
    el("figcaption", "", el("b", "", format(sums.reduce((a, b) => a + b))), " ", t`in the last 30 days`),
    top > 0 && el("small", "", format(top)),
    el("div", { role: "img", ariaLabel: labels.filter((_, i) => sums[i]).join("; ") || format(0) }, bars),
    el("footer", "", el("small", "", day(days[0])), el("small", "", t`Today`)));
}

/**
 * What a model cited, as Bailey copied it from the record.
 * @param {Api.Source[] | null} cited
 */
export function sources(cited) {
  return cited?.map((source) => el("blockquote", "", prose(source.text),
    el("small", "", source.time && day(source.time), " ", source.url && link(source.url), " ", source.untrusted && badge(t`Not your words`))));
}

/**
 * A button that asks before it does what cannot be undone.
 * @param {string} label
 * @param {string} question
 * @param {() => Promise<unknown>} work
 */
export function risky(label, question, work) {
  const confirm = () => work().then(closeDialogs).then(refresh);
  return button(label, () => dialog(label, (close) => [prose(question), buttons(button(t`Cancel`, close), button(label, confirm, "primary danger"))]), "quiet danger");
}

export const closeDialogs = () => document.querySelectorAll("dialog").forEach((box) => box.close());
