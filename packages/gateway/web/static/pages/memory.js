// Facts and people with their sources, and forgetting.

import { call } from "../api.js";
import { markdown } from "../chat/markdown.js";
import { el } from "../dom.js";
import { save } from "../files.js";
import { adder, field, form, searchBox, tick } from "../form.js";
import { forget, outcome, tally } from "../forms/forget.js";
import { closeDialogs, facts, panel, prose, row, rows, section, tabs } from "../parts.js";
import { subpage } from "../shell.js";
import { action, badge, button, buttons, dialog, empty, hint } from "../ui.js";
import { day, dotted, t, when } from "../words.js";

const pageSize = 100;

/** @type {Record<string, string>} */
const origins = { owner: t`You said it`, agent: t`Its own guess`, untrusted: t`From a page, a mail or a file` };

/** @param {Api.Fact} fact */
export async function explain(fact) {
  const { sources, replaced, replaced_by: successor } = await call("store/memory.explain", String(fact.id));
  return dialog(t`Why it believes this`, () => [prose(fact.text),
    facts([t`Source`, origins[fact.origin]], [t`Since`, day(fact.from)], [t`Until`, fact.to && day(fact.to)], [t`Your words`, fact.quote],
      [t`It replaced`, replaced?.map(({ text }) => prose(text))[0]], [t`Replaced by`, successor?.text]),
    sources?.map(({ text, chat, time }) => el("blockquote", "", prose(text), el("small", "", dotted(chat, when(time))))),
    buttons(button(t`Forget`, () => forget({ text: fact.text }), "danger"))]);
}

/** @param {Api.Fact} fact */
const factRow = (fact) => row({
  title: fact.text, detail: dotted(origins[fact.origin], fact.person, day(fact.from)), end: fact.replaced_by && badge(t`Replaced`), open: () => explain(fact),
});

/**
 * @param {number} [before]
 * @returns {Promise<Child>}
 */
async function factPage(before) {
  const page = await call("store/memory.facts", { before, limit: pageSize });
  /** @type {HTMLElement} */
  const more = button(t`Show earlier`, async () => more.replaceWith(el("div", "stack", await factPage(page.at(-1)?.id))), "quiet");
  return [rows(page.map(factRow), before ? "" : t`Nothing yet. Your agent learns from what you tell it.`), page.length === pageSize && more];
}

async function factsView() {
  const place = el("div", "stack", await factPage());
  /** @param {string} text */
  const find = async (text) => rows((await call("store/memory.search", { text, limit: 100 })).map(({ fact }) => fact && factRow(fact)), t`Nothing was found.`);
  return [searchBox(t`Search what it knows`, (text) => (text ? find(text) : factPage()), place),
    section(t`Facts`, adder(t`Add a fact`, (done) => form(field(t`What should it remember?`, "text", { rows: 2, required: true }), t`Save`, ({ text }) => call("store/memory.add", { text }).then(done))), place)];
}

/** @param {Api.Person} person */
function personPage({ name, no_page }) {
  return dialog(name, async () => [!no_page && markdown((await call("store/memory.read", `people/${name}.md`)).text), buttons(
    action(no_page ? t`Keep a page again` : t`Keep no page`, () => call("store/memory.page", { name, no_page: !no_page }).then(closeDialogs)),
    button(t`Forget`, () => forget({ text: name }), "danger"))]);
}

async function peopleView() {
  const people = await call("store/memory.people");
  return rows(people.map((person) => row({ icon: "person", title: person.name, detail: person.no_page ? t`No page is kept` : t`Facts: ${person.facts}`, open: () => personPage(person) }))) ||
    empty("person", t`Nobody yet`, t`The people you mention each get a page here.`);
}

async function forgetView() {
  const receipts = await call("store/forget.receipts");
  return [
    panel(form([field(t`What should it forget?`, "text", { required: true, autocomplete: "off" }, t`A name or some words. You see what would be erased before anything is.`),
      tick(t`Keep my messages, hidden from the agent`, "messages"), tick(t`Keep my uploaded files`, "files")],
    t`Find it`, ({ text, messages, files }) => forget({ text, keep_messages: Boolean(messages), keep_files: Boolean(files) }))),
    section(t`All of it`, null, rows([
      row({ title: t`Export chats and memory`, detail: t`A zip archive of Markdown and JSON`, open: () => save({ name: "bailey-memory.zip", call: "store/memory.export", argument: {} }) }),
      row({ title: t`Empty the main chat`, open: () => forget({ chat: "main", keep_learned: true }) }),
      row({ title: t`Forget everything`, open: () => forget({ everything: true }) }),
    ]), hint(t`To bring in chats from ChatGPT or Claude, run “bailey memory import” on your computer.`)),
    receipts.length && section(t`Receipts`, null, rows(receipts.map((receipt) => row({ title: t`Erased: ${tally(receipt.erased)}.`, detail: dotted(when(receipt.time), outcome(receipt)) })))),
  ];
}

/** @type {Page} */
export default async function ({ args: [view = "facts"] }) {
  return subpage(t`Memory`, tabs("memory", view, { facts: t`Facts`, people: t`People`, forget: t`Forget` }),
    await (view === "people" ? peopleView : view === "forget" ? forgetView : factsView)());
}
