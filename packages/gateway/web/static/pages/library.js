// What the agent has made, and what the owner has uploaded.

import { call } from "../api.js";
import { el } from "../dom.js";
import { preview } from "../files.js";
import { searchBox } from "../form.js";
import { icon } from "../icons.js";
import { grouped, risky, row, rows, tabs } from "../parts.js";
import { head, sheet } from "../shell.js";
import { attempt, button, empty, refresh } from "../ui.js";
import { day, dotted, size, t } from "../words.js";

/** @type {Record<string, import("../icons.js").Icon>} */
const icons = { table: "table", picture: "picture", page: "globe" };

/** @param {Api.LibraryEntry} entry */
function line({ name, kind, from, size: bytes }) {
  return row({
    icon: icons[kind] ?? "file", title: name.split("/").pop(), detail: dotted(from === "agent" ? t`Made for you` : t`Uploaded`, size(bytes)),
    open: () => preview(name, risky(t`Delete`, t`Delete ${name}?`, () => call("store/files.remove", name))),
  });
}

/** @param {File[]} files one whose name is taken gets a number, so that nothing is replaced */
async function upload(files) {
  const taken = new Set((await call("store/files.list", "")).map(({ name }) => name));
  for (const file of files) {
    let name = file.name;
    for (let n = 2; taken.has(name); n++) name = file.name.replace(/(\.[^.]*)?$/, ` (${n})$1`);
    taken.add((await call("store/files.put", { name, size: file.size }, file)).name);
  }
  refresh();
}

/** @type {Page} */
export default async function ({ args: [view = "all"] }) {
  /** @param {string} text */
  const find = (text) => call("store/library", { text, from: view === "all" ? "" : view });
  /** @param {Api.LibraryEntry[]} entries */
  const draw = (entries) => (entries.length ? grouped(entries, ({ time }) => day(time), line) : rows([], t`Nothing was found.`));
  const entries = await find("");
  const picker = el("input", { type: "file", multiple: true, hidden: true, onchange: () => attempt(add, () => upload([...(picker.files ?? [])])) });
  const add = button([icon("plus"), t`Upload`], () => picker.click(), "quiet");
  const place = el("div", "", draw(entries));
  return sheet(head(t`Library`, picker, add), !entries.length && view === "all"
    ? empty("library", t`Nothing here yet`, t`Reports and tables that your agent makes land here, with the files that you give it.`)
    : [tabs("library", view, { all: t`All`, agent: t`Made for you`, owner: t`Uploaded` }), searchBox(t`Search by name`, (text) => find(text).then(draw), place), place]);
}
