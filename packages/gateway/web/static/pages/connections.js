// The model, the search service, and the accounts that the owner has connected.

import { call, currentModel } from "../api.js";
import { adder, edit } from "../form.js";
import { calendarForm, calendarLinkForm, loginForm, mailForm, walletForm } from "../forms/accounts.js";
import { chooseTools, mcpForm } from "../forms/mcp.js";
import { modelForm, searchForm } from "../forms/model.js";
import { messengerCode, messengerForm } from "../forms/phone.js";
import { facts, risky, row, rows, section } from "../parts.js";
import { subpage } from "../shell.js";
import { badge, button, buttons, dialog } from "../ui.js";
import { dotted, t } from "../words.js";

/** @type {{kind: string, icon: import("../icons.js").Icon, title: string, detail: string, form: Form}[]} */
const offers = [
  { kind: "mail", icon: "mail", title: t`Mail`, detail: "Gmail, iCloud, Fastmail, QQ, IMAP", form: mailForm },
  { kind: "calendar", icon: "calendar", title: t`Calendar and contacts`, detail: "iCloud, Fastmail, Nextcloud, CalDAV", form: calendarForm },
  { kind: "calendar", icon: "calendar", title: t`Calendar link`, detail: "Google, Outlook, ICS", form: calendarLinkForm },
  { kind: "telegram", icon: "chat", title: "Telegram", detail: t`Text your agent there`, form: messengerForm("telegram") },
  { kind: "whatsapp", icon: "chat", title: "WhatsApp", detail: t`Text your agent there`, form: messengerForm("whatsapp") },
  { kind: "wallet", icon: "money", title: t`Wallet`, detail: t`Single-use cards, inside your budgets`, form: walletForm },
  { kind: "mcp", icon: "plug", title: t`MCP server`, detail: t`More tools for your agent`, form: mcpForm },
];

/** @param {Api.Connection} account */
function accountRow({ kind, name, hosts, read_only }) {
  const offer = offers.find((offer) => offer.kind === kind);
  const messenger = kind === "telegram" || kind === "whatsapp";
  const title = messenger && offer ? offer.title : name;
  const details = () => dialog(title, () => [facts([t`It may reach`, hosts?.join(", ")]), buttons(
    risky(t`Disconnect`, t`Disconnect ${title}? Bailey deletes its password.`, () => call("sentinel/connections.remove", { kind, name })),
    kind === "mcp" && button(t`Choose its tools`, () => chooseTools(name)),
    messenger && button(t`Pair your phone`, () => edit(title, (done) => messengerCode(kind, done))))]);
  return kind !== "push" && kind !== "backup" && row({ icon: offer?.icon ?? "plug", title, detail: !messenger && (offer?.title ?? kind), end: read_only && badge(t`Read only`), open: details });
}

/** @param {Api.SiteLogin} login */
const loginRow = (login) => row({ icon: "key", title: login.site, detail: login.user, end: risky(t`Remove`, t`Remove ${login.site}?`, () => call("browser/logins.remove", login)) });

/** @type {Page} */
export default async function () {
  const [model, search, accounts, logins] = await Promise.all([currentModel(), call("search/get"), call("sentinel/connections"), call("browser/logins.list")]);
  return subpage(t`Connections`,
    rows([
      row({ icon: "spark", title: t`Model`, detail: model ? dotted(model.name, URL.parse(model.url)?.host) : t`Not set`, open: () => edit(t`Model`, modelForm) }),
      row({ icon: "search", title: t`Web search`, detail: URL.parse(search.url)?.host ?? t`Not set`, open: () => edit(t`Web search`, searchForm) }),
    ]),
    section(t`Connected`, null, rows(accounts.map(accountRow), t`No account yet.`)),
    section(t`Connect`, null, rows(offers.map(({ icon, title, detail, form }) => row({ icon, title, detail, open: () => edit(title, form) })))),
    section(t`Logins at web sites`, adder(t`Add`, loginForm), rows(logins.map(loginRow), t`None.`)));
}
