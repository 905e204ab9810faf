// Reminders and routines, and when the owner may be told news.

import { call } from "../api.js";
import { el } from "../dom.js";
import { adder, edit, field, form, labelled, select, tiles } from "../form.js";
import { closeDialogs, facts, risky, row, rows, section, verbatim } from "../parts.js";
import { subpage } from "../shell.js";
import { action, badge, button, buttons, dialog } from "../ui.js";
import { dotted, t, when } from "../words.js";

/** @type {Record<string, string>} */
const states = { paused: t`Paused`, proposed: t`Proposed`, ended: t`Ended`, working: t`Working`, done: t`Done`, unchanged: t`Nothing new`, failed: t`Failed`, missed: t`Missed` };

/** @type {Form} */
function planForm(done) {
  const kinds = { remind: [t`Remind me`, el("small", "", t`Word for word`)], task: [t`Do a task`, el("small", "", t`Your agent works on it`)] };
  return form([
    tiles(t`Kind`, "kind", kinds, "remind"), field(t`What`, "text", { rows: 2, required: true }),
    field(t`When`, "at", { type: "datetime-local", required: true }),
    labelled(t`How often`, select("every", { "": t`Just once`, day: t`Every day`, weekday: t`On weekdays`, week: t`Every week`, month: t`Every month` })),
  ], t`Save`, ({ kind, text, at, every }) => {
    const first = new Date(at);
    const days = { day: "* * *", weekday: "* * 1-5", week: `* * ${first.getDay()}`, month: `${first.getDate() > 28 ? "L" : first.getDate()} * *` }[every];
    const time = days ? { cron: `${first.getMinutes()} ${first.getHours()} ${days}` } : { at };
    return call("store/schedules.add", { title: [...text.split("\n")[0]].slice(0, 60).join(""), ...time, ...(kind === "task" ? { task: text } : { remind: text }) }).then(done);
  });
}

/**
 * A webhook's address is a secret, so reading it takes a touch.
 * @param {Api.Schedule} plan
 */
async function showHook(plan) {
  const hook = (await call("store/schedules.list")).find(({ id }) => id === plan.id)?.hook;
  closeDialogs();
  return dialog(plan.title, () => facts([t`Address`, hook && location.origin + hook]));
}

/** @param {Api.Schedule} plan */
async function details(plan) {
  const runs = await call("store/schedules.runs", plan.id);
  const running = plan.state === "active";
  return dialog(plan.title, () => [
    facts([t`When`, plan.when], [t`Next`, plan.next && when(plan.next)], [t`Reminder`, plan.remind], [t`Public sites may learn`, plan.brief], [t`Task`, plan.task]),
    plan.script && verbatim(plan.script), plan.on === "webhook" && buttons(button(t`Show the link`, () => showHook(plan))),
    rows(runs.slice(0, 5).map((run) => row({ title: dotted(when(run.time), states[run.state]), detail: run.result }))),
    buttons(risky(t`Remove`, t`Remove ${plan.title}?`, () => call("store/schedules.remove", plan.id)), plan.state !== "ended" && [
      action(running ? t`Pause` : t`Turn on`, () => call(running ? "store/schedules.pause" : "store/schedules.resume", plan.id).then(closeDialogs)),
      running && action(t`Run now`, () => call("store/schedules.run", plan.id).then(closeDialogs))])]);
}

/**
 * @param {Api.Delivery} now
 * @returns {Form}
 */
const deliveryForm = (now) => (done) => {
  const number = { type: "number", required: true, min: 0 };
  return form([
    field(t`Messages of news a day, at most`, "per_day", { ...number, max: 12, value: now.per_day }, t`Reminders and urgent things always come at once.`),
    el("div", "pair", field(t`From this hour`, "from", { ...number, max: 23, value: now.from }), field(t`Until this hour`, "until", { ...number, max: 24, value: now.until })),
    field(t`What is worth telling you?`, "wishes", { rows: 3, value: now.wishes }),
  ], t`Save`, ({ per_day, from, until, wishes }) => call("store/delivery.set", { per_day: Number(per_day), from: Number(from), until: Number(until), wishes }).then(done));
};

/** @type {Page} */
export default async function () {
  const [plans, delivery, news] = await Promise.all([call("store/schedules.overview"), call("store/delivery.get"), call("store/delivery.waiting")]);
  return subpage(t`Schedules`,
    section(t`Reminders and routines`, adder(t`Add`, planForm), rows(plans.map((plan) => row({
      icon: "clock", title: plan.title, detail: plan.when, open: () => details(plan),
      end: plan.last?.state === "failed" ? badge(states.failed, "bad") : states[plan.state] && badge(states[plan.state]),
    })), t`Ask your agent to remind you of something, or to keep an eye on it.`)),
    section(t`News`, null, rows([
      row({ icon: "feed", title: t`When it may write to you`, detail: t`Up to ${delivery.per_day} a day, from ${delivery.from}:00 to ${delivery.until}:00`, open: () => edit(t`When it may write to you`, deliveryForm(delivery)) }),
      news.map(({ title, text }) => row({ title, detail: text, end: badge(t`Waiting`) })),
    ])));
}
