// What passes without a card: grants, named sites, stored keys, and the owner's own rules.

import { call } from "../api.js";
import { adder, edit, exact, field, form, needed, secret } from "../form.js";
import { facts, risky, row, rows, section } from "../parts.js";
import { subpage } from "../shell.js";
import { action, buttons, dialog, hint } from "../ui.js";
import { dotted, lifetime, source, t, when } from "../words.js";

/** @param {Api.Grant} grant */
function grantRow({ id, class: kind, destination: to, sources, until, for: lasts, stream, credential }) {
  return row({
    icon: "shield", title: kind === "read" ? t`Read from ${to}` : kind === "send" ? t`Send through ${to}` : t`Send data to ${to}`,
    detail: dotted(until ? t`Until ${when(until)}` : lifetime(lasts), !!sources?.length && t`May carry: ${sources.map(source).join(", ")}`, stream && t`Open-ended`, credential && t`Acts as you`),
    end: action(t`Revoke`, () => call("sentinel/grants.revoke", id), "quiet danger"),
  });
}

/** @param {{host: string, port?: number}} target */
const place = ({ host, port }) => (port ? `${host.includes(":") ? `[${host}]` : host}:${port}` : host);

/** @type {Form} */
const siteForm = (done) => form([field(t`Host and port`, "address", { ...needed, placeholder: "nas.local:443" }), field(t`Its own certificate authority (PEM), if it has one`, "ca", { ...exact, rows: 3 })],
  t`Save`, ({ address, ca }) => call("sentinel/sites.add", { address, ca }).then(done));

/** @type {Form} */
const secretForm = (done) => form([
  hint(t`Your agent gets a placeholder, which becomes the real key only on its way to this host.`),
  field(t`Name`, "name", needed), field(t`Host`, "host", { ...needed, placeholder: "api.example.com" }), field(t`Key`, "value", { ...secret, required: true }),
], t`Save`, ({ name, host, value }) => call("sentinel/secret.add", { name, host, value }).then(done));

/** @param {Api.Secret} key */
const keyDetails = ({ name, target, placeholder }) => dialog(name, () => [facts([t`Host`, place(target)], [t`Placeholder`, placeholder]),
  buttons(risky(t`Remove`, t`Remove ${name}?`, () => call("sentinel/secret.remove", name)))]);

/** @type {LaterForm} */
const rulesForm = async (done) => form(
  field(t`Your rules, in Cedar`, "text", { ...exact, rows: 16, className: "code", value: await call("sentinel/policy") }, t`A rule can only make Bailey stricter.`),
  t`Save`, ({ text }) => call("sentinel/policy.set", text).then(done));

/** @type {Page} */
export default async function () {
  const [grants, sites, keys] = await Promise.all([call("sentinel/grants"), call("sentinel/sites"), call("sentinel/secret.list")]);
  return subpage(t`Permissions`,
    section(t`Allowed without asking`, null, rows(grants.map(grantRow), t`Nothing. When you allow something for longer than once, it appears here.`)),
    section(t`Sites on your own network`, adder(t`Add`, siteForm), rows(sites.map(({ target: site }) =>
      row({ icon: "globe", title: place(site), end: action(t`Remove`, () => call("sentinel/sites.remove", place(site)), "quiet danger") })), t`None. Your agent cannot reach your home network.`)),
    section(t`Keys for web services`, adder(t`Add`, secretForm), rows(keys.map((key) => row({ icon: "key", title: key.name, detail: place(key.target), open: () => keyDetails(key) })), t`None.`)),
    section(t`Advanced`, null, rows([row({ icon: "file", title: t`Your own rules`, detail: t`Always ask, or never allow`, open: () => edit(t`Your own rules`, rulesForm) })])));
}
