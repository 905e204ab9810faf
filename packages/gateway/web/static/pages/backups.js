// Backups: one to keep on this device, and scheduled ones in a bucket. Only the recovery key opens either.

import { call, download } from "../api.js";
import { el } from "../dom.js";
import { adder, exact, field, form, needed, secret, withScheme } from "../form.js";
import { panel, prose, risky, row, rows, section } from "../parts.js";
import { subpage } from "../shell.js";
import { action, button, buttons, hint } from "../ui.js";
import { sentence, size, t, when } from "../words.js";

/** A link of the gateway's would need no passkey, so the page fetches this file itself. */
async function saveBackup() {
  const href = URL.createObjectURL(new Blob([await download("supervisor/backup", {})], { type: "application/octet-stream" }));
  el("a", { href, download: `bailey-${new Date().toISOString().slice(0, 10)}.age` }).click();
  setTimeout(URL.revokeObjectURL, 600_000, href);
}

/** @type {Form} */
const bucketForm = (done) => form([
  field(t`Address`, "url", { ...needed, inputMode: "url", placeholder: "https://s3.example.com/my-bucket" }, t`Any storage that speaks S3.`),
  field(t`Key ID`, "key_id", needed), field(t`Key`, "password", { ...secret, required: true }), field(t`Region`, "region", { ...exact, placeholder: "us-east-1" }),
  el("div", "pair", field(t`Hours between backups`, "hours", { type: "number", min: 1, value: 24 }), field(t`How many to keep`, "keep", { type: "number", min: 1, value: 7 })),
], t`Test and connect`, ({ url, key_id, password, region, hours, keep }) => call("backup/connect", {
  name: "s3", watch: true, hosts: [withScheme(url)], password, setting: { url: withScheme(url), region, key_id, hours: Number(hours), keep: Number(keep) },
}).then(done));

/** @param {Api.BucketStatus} bucket */
function bucket({ name, url, kept, working, problem }) {
  return [rows([row({ icon: "appliance", title: url, detail: problem ? sentence(problem) : working && t`Working` }),
    kept?.map(({ time, size: bytes }) => row({ title: when(time), end: size(bytes) }))]),
  buttons(risky(t`Disconnect`, t`Disconnect ${url}? Bailey deletes its password.`, () => call("sentinel/connections.remove", { kind: "backup", name })),
    action(t`Back up now`, () => call("backup/now")))];
}

/** @type {Page} */
export default async function () {
  const buckets = (await call("backup/status")).buckets ?? [];
  return subpage(t`Backups`,
    panel(prose(t`Only your recovery key opens a backup. To restore one, run “bailey restore” on your computer.`),
      hint(t`Making one can take some minutes.`), buttons(button(t`Save to this device`, saveBackup, "primary"))),
    section(t`Scheduled`, !buckets.length && adder(t`Add`, bucketForm), buckets.length ? buckets.map(bucket) : rows([], t`None.`)));
}
