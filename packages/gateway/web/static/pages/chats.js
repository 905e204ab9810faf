// All chats, and one search over chats, memory and files. What is searched for stays out of the address, and so out of the browser's history.

import { call } from "../api.js";
import { Log } from "../chat/log.js";
import { el } from "../dom.js";
import { preview } from "../files.js";
import { adder, edit, field, form, searchBox } from "../form.js";
import { forget } from "../forms/forget.js";
import { row, rows, section } from "../parts.js";
import { chats, head, sheet } from "../shell.js";
import { button, buttons, dialog, go, pageLink } from "../ui.js";
import { dotted, t, when } from "../words.js";
import { explain } from "./memory.js";

/** @type {Form} */
const newChat = () => form(field(t`What is it about?`, "title", { required: true, maxLength: 200, autocomplete: "off" }, t`A side chat keeps one subject apart. It shares your agent's memory.`),
  t`Start`, async ({ title }) => go(`chat/${(await call("store/chats.create", title)).id}`));

/** @param {Api.Chat} chat */
export function manage({ id, title }) {
  return edit(t`Rename or delete`, (done) => form(field(t`Title`, "title", { value: title, required: true, maxLength: 200 }), t`Save`,
    ({ title }) => call("store/chats.rename", { id, title }).then(done), button(t`Delete this chat`, () => forget({ chat: id }, () => go("chats")), "quiet danger")));
}

/**
 * Shows a message among those around it.
 * @param {Api.MemoryHit} hit
 */
async function inContext({ chat_id: chat, message: id = 0, chat: title = "" }) {
  const log = new Log();
  log.reset((await Promise.all([call("store/chat.history", { chat, before: id + 1, limit: 10 }), call("store/chat.history", { chat, after: id, limit: 10 })])).flat());
  await dialog(title, () => [el("div", { className: "preview", tabIndex: 0 }, log.element), buttons(pageLink(t`Open this chat`, `chat/${chat}`, "primary"))], "wide");
  const found = log.element.querySelector(`#m${id}`);
  found?.classList.add("found");
  found?.scrollIntoView({ block: "center" });
}

/** @param {Api.MemoryHit} hit */
function result(hit) {
  const { fact, file, text, time } = hit;
  const title = text.length > 240 ? `${text.slice(0, 240)}…` : text;
  if (fact) return row({ icon: "memory", title, detail: t`Memory`, open: () => explain(fact) });
  if (file) return row({ icon: "file", title, detail: file, open: () => preview(file.replace(/^\/files\//, "")) });
  return row({ icon: hit.message ? "chat" : "memory", title, detail: dotted(hit.chat, when(time)), open: hit.message ? () => inContext(hit) : undefined });
}

/** @type {Page} */
export default async function ({ args: [wish] }) {
  /** @param {Api.Chat} chat */
  const line = ({ id, kind, title, last }) => row({ icon: "chat", title: kind === "main" ? t`Main chat` : title, detail: last && when(last), open: `chat/${id}` });
  const imported = chats.filter(({ kind }) => kind === "imported");
  const all = [section(t`Chats`, adder(t`New side chat`, newChat), rows(chats.filter(({ kind }) => kind !== "imported").map(line))),
    imported.length && section(t`Imported`, null, rows(imported.slice(0, 100).map(line)))];
  const place = el("div", "", all);
  if (wish === "new") {
    history.replaceState(null, "", "#/chats");
    setTimeout(() => edit(t`New side chat`, newChat));
  }
  return sheet(head(t`Search and all chats`), searchBox(t`Search chats, memory and files`, async (text) =>
    text ? rows((await call("store/memory.search", { text, limit: 30 })).map(result), t`Nothing was found.`) : all, place), place);
}
