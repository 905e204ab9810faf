// Mail, calendars, the wallet and the logins at web sites.

import { call, hasCode } from "../api.js";
import { el, fill } from "../dom.js";
import { exact, field, form, labelled, needed, secret, select, tick, withScheme } from "../form.js";
import { fold } from "../parts.js";
import { t } from "../words.js";

const authorizationCode = t`Turn on IMAP/SMTP in your mailbox's settings, and give the authorization code that it shows.`;

/** A test holds these to the CLI's. */
const mailProviders = [
  { domains: "gmail.com googlemail.com", imap: "imap.gmail.com", smtp: "smtp.gmail.com", filesSent: true, help: t`Make an app password at myaccount.google.com/apppasswords. It needs 2-step verification.` },
  { domains: "outlook.com hotmail.com live.com msn.com", imap: "outlook.office365.com", smtp: "smtp.office365.com:587", filesSent: true, help: t`Outlook takes no password. Connect it on your computer, with “bailey connect mail”.` },
  { domains: "icloud.com me.com mac.com", imap: "imap.mail.me.com", smtp: "smtp.mail.me.com:587", help: t`Make an app-specific password at account.apple.com, under Sign-In and Security.` },
  { domains: "fastmail.com fastmail.fm", imap: "imap.fastmail.com", smtp: "smtp.fastmail.com", help: t`Make an app password in Fastmail's settings, under Privacy & Security.` },
  { domains: "qq.com foxmail.com", imap: "imap.qq.com", smtp: "smtp.qq.com", help: authorizationCode },
  { domains: "163.com", imap: "imap.163.com", smtp: "smtp.163.com", help: authorizationCode },
];

/** @param {string} address */
const domainOf = (address) => address.split("@")[1]?.trim().toLowerCase() ?? "";

/** @param {string} address */
const providerOf = (address) => mailProviders.find(({ domains }) => domains.split(" ").includes(domainOf(address)));

/**
 * @param {string} typed HOST or HOST:PORT
 * @param {number} usual the port that speaks TLS from the start
 */
function mailServer(typed, usual) {
  const host = /:\d+$/.test((typed = typed.trim())) ? typed : `${typed}:${usual}`;
  return { host, starttls: /:(25|143|587|1025|1143|2525)$/.test(host) };
}

/** @type {Form} */
export function mailForm(done) {
  const help = el("p", "note");
  const servers = fold(t`Servers`, field(t`Incoming (IMAP)`, "imap", { ...exact, placeholder: "imap.example.org" }),
    field(t`Outgoing (SMTP)`, "smtp", { ...exact, placeholder: "smtp.example.org:587" }), field(t`Login name, if it is not the address`, "user", exact));
  const explain = (address = "") => fill(help, providerOf(address)?.help ?? t`Your agent can then read your mail, with sign-in codes hidden. It asks before it sends or deletes anything.`);
  explain();
  return form([
    field(t`Mail address`, "address", { ...needed, type: "email", oninput: (/** @type {any} */ event) => explain(event.target.value) }), help,
    field(t`App password`, "password", { ...secret, required: true }), field(t`Your name, as recipients see it`, "sender"),
    tick(t`Only read: never send or change anything`, "readOnly"), servers,
  ], t`Test and connect`, ({ address, password, sender, user, readOnly, ...typed }) => {
    const known = typed.imap ? undefined : providerOf(address);
    const { imap: incoming, smtp: outgoing } = known ?? typed;
    if (!incoming || (!outgoing && !readOnly)) {
      servers.open = true;
      throw new Error(t`The servers of ${domainOf(address)} are not known. Copy them from your provider's help pages.`);
    }
    const [imap, smtp] = [mailServer(incoming, 993), readOnly ? undefined : mailServer(outgoing, 465)];
    return call("mail/connect", {
      name: address.toLowerCase(), hosts: smtp ? [imap.host, smtp.host] : [imap.host], read_only: Boolean(readOnly), watch: true, password,
      setting: { address, sender, user: user || address, imap, smtp, files_sent: known?.filesSent },
    }).then(done);
  });
}

const iCloud = ["https://caldav.icloud.com", "https://contacts.icloud.com"];
const calendarServers = new Map([["icloud.com", iCloud], ["me.com", iCloud],
  ["fastmail.com", ["https://caldav.fastmail.com", "https://carddav.fastmail.com"]], ["mailbox.org", ["https://dav.mailbox.org"]]]);

/** @type {Form} */
export function calendarForm(done) {
  const others = el("div", "stack");
  return form([
    field(t`Login name or mail address`, "user", needed), field(t`App password`, "password", { ...secret, required: true }),
    field(t`Server`, "server", { ...exact, placeholder: "cloud.example.org" }, t`Leave it empty for iCloud, Fastmail and mailbox.org. For Google and Outlook, add a calendar link instead.`),
    tick(t`Only read: never send or change anything`, "readOnly"), others,
  ], t`Test and connect`, async ({ user, password, server, readOnly, ...ticked }) => {
    const servers = server ? [withScheme(server)] : (calendarServers.get(domainOf(user)) ?? [withScheme(domainOf(user))]);
    const hosts = [...servers.map((url) => URL.parse(url)?.origin ?? url), ...Object.keys(ticked)];
    await call("calendar/connect", { name: user.toLowerCase().replaceAll(" ", "-"), hosts, read_only: Boolean(readOnly), password, setting: { servers, user } }).catch((error) => {
      if (!hasCode(error, "other-host")) throw error;
      const other = error.message.split(" ").pop();
      if (!others.textContent.includes(other)) others.append(tick(t`Let it reach ${other}, with this password`, other));
      throw new Error(t`The server points to another one. If that is your provider's, tick it above and connect again.`);
    });
    done();
  });
}

/** @type {Form} */
export function calendarLinkForm(done) {
  return form([
    field(t`Calendar link`, "address", { ...needed, inputMode: "url" }, t`In your calendar's settings, copy the secret or published address in iCal (ICS) format. It can only be read.`),
    field(t`Name`, "name", { ...needed, pattern: "[a-z0-9._\\-]+", placeholder: "family" }),
  ], t`Test and connect`, ({ address, name }) => {
    const url = withScheme(address.replace(/^webcal:/, "https:"));
    return call("calendar/connect", { name, hosts: [URL.parse(url)?.origin ?? url], read_only: true, password: url, setting: { feed: true } }).then(done);
  });
}

/** @type {Form} */
export function walletForm(done) {
  const url = "https://api.stripe.com";
  return form([
    el("p", "note", t`Stripe Issuing makes a card for each purchase, good for that amount only. Use a restricted key that can write its cards, and read its cardholders, authorizations and transactions.`),
    field(t`Key`, "password", { ...secret, required: true }), labelled(t`Currency`, select("name", { usd: "USD", eur: "EUR", gbp: "GBP" })),
    field(t`Cardholder ID, if the account has several`, "cardholder", exact),
  ], t`Test and connect`, ({ name, password, cardholder }) => call("wallet/connect", { name, password, hosts: [url], setting: { url, cardholder } }).then(done));
}

/** @type {Form} */
export function loginForm(done) {
  return form([
    el("p", "note", t`An errand can sign in there once you approve its task. The model never sees the password.`),
    field(t`Site`, "site", { ...needed, placeholder: "shop.example.com" }), field(t`Login name or mail address`, "user", needed),
    field(t`Password`, "password", { ...secret, required: true }), field(t`Secret for one-time codes, if it has one`, "totp", secret),
  ], t`Save`, ({ site, ...rest }) => call("browser/logins.add", [{ site: withScheme(site), ...rest }]).then(done));
}
