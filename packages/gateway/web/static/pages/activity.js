// The audit log in plain words, what is upcoming, and what the reviews found.

import { call, collect } from "../api.js";
import { el } from "../dom.js";
import { facts, fold, grouped, panel, row, section, sources, tabs, verbatim } from "../parts.js";
import { subpage } from "../shell.js";
import { action, badge, buttons, dialog, empty, pageLink } from "../ui.js";
import { clock, day, dotted, sentence, source, t, when } from "../words.js";

/** How many records of the log can be shown. */
const most = 12_800;

/** @param {Api.AuditRecord} record */
function deed({ via, class: kind, destination: to = "" }) {
  if (via === "brief") return t`Hand a text to an errand`;
  if (via === "change") return t`Make a change`;
  if (kind === "pay") return t`Pay ${to}`;
  if (to === "model") return t`Think with the model`;
  if (to === "search") return t`Search the web`;
  return kind === "read" ? t`Read from ${to}` : kind === "send" ? t`Send through ${to}` : t`Send data to ${to}`;
}

/** @type {Record<string, [words: string, look: string]>} */
const verdicts = { allowed: [t`Allowed`, ""], refused: [t`Blocked`, "bad"], asked: [t`Asked you`, ""], approved: [t`You allowed`, "good"], denied: [t`You denied`, "bad"], closed: [t`Ended`, ""] };

/** @param {Api.AuditRecord} record */
function headline(record) {
  /** @type {Record<string, string>} */
  const events = { changed: t`You changed a setting`, started: t`Bailey started`, erased: t`Records were erased`, damaged: t`The log was found damaged` };
  return events[record.event] ?? (record.erased ? t`Something that was forgotten` : deed(record));
}

/** @param {Api.AuditRecord} r */
function details(r) {
  return dialog(headline(r), () => [facts([t`When`, when(r.time)], [t`What`, r.summary], [t`Goes to`, r.destination], [t`Why`, r.reason && sentence(r.reason)],
    [t`You asked`, r.request], [t`Who asks`, r.title], [t`It has read`, r.labels?.filter((label) => label !== "untrusted").map(source).join(", ")]), r.content && verbatim(r.content)]);
}

/**
 * @param {number} count how many records to read
 * @param {AbortSignal} signal
 */
async function past(count, signal) {
  const records = (await collect("sentinel/audit", count, signal)).reverse();
  /** @type {{record: Api.AuditRecord, times: number}[]} What was allowed in a row, at one place and for one task, is one line. */
  const lines = [];
  for (const record of records) {
    const last = lines.at(-1);
    const same = (/** @type {"event" | "task" | "class" | "destination"} */ key) => last?.record[key] === record[key];
    if (last && record.event === "allowed" && record.class !== "pay" && (record.class === "read" || record.destination === "model") && same("event") && same("task") && same("class") && same("destination")) last.times++;
    else lines.push({ record, times: 1 });
  }
  return [grouped(lines, ({ record }) => day(record.time), ({ record, times }) => row({
    title: [headline(record), times > 1 && ` (${times})`], open: () => details(record),
    detail: dotted(clock(record.time), (record.destination === "model" ? record.request : record.summary)?.slice(0, 120)),
    end: verdicts[record.event] && badge(...verdicts[record.event]),
  })), buttons(records.length === count && count < most && pageLink(t`Show earlier`, `activity/past/${count * 4}`, "quiet"))];
}

async function upcoming() {
  const planned = await call("store/schedules.upcoming");
  return [planned.length ? grouped(planned, ({ time }) => day(time), ({ time, title, repeats }) => row({ icon: "clock", title, detail: dotted(clock(time), repeats) }))
    : empty("clock", t`Nothing is planned`, t`Ask your agent to remind you of something, or to keep an eye on it.`), buttons(pageLink(t`Schedules`, "schedules", "quiet"))];
}

async function reviews() {
  const findings = (await call("store/findings")).filter(({ state }) => state === "open" || state === "proposed");
  if (!findings.length) return empty("check", t`Nothing needs a look`, t`Bailey reviews its own refusals, errors and spending, and reports here.`);
  return section(t`Reviews`, null, findings.map((finding) => panel(el("h3", "", sentence(finding.symptom)),
    facts([t`Likely cause`, finding.cause], [t`Remedy`, finding.remedy], [t`When`, when(finding.time)]),
    fold(t`Details`, finding.change && verbatim(finding.change), sources(finding.sources)), buttons(action(t`Dismiss`, () => call("store/findings.close", finding.id))))));
}

/** @type {Page} */
export default async function ({ args: [view = "past", count], signal }) {
  return subpage(t`Activity`, tabs("activity", view, { past: t`Past`, upcoming: t`Upcoming`, reviews: t`Reviews` }),
    await (view === "upcoming" ? upcoming() : view === "reviews" ? reviews() : past(Math.min(Number(count) || 200, most), signal)));
}
