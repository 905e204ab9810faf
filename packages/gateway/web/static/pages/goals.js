// What the owner works towards, and how far each has come.

import { call } from "../api.js";
import { el } from "../dom.js";
import { adder, edit, field, form, labelled, needed, select } from "../form.js";
import { fold, meter, panel, prose, risky, section, sources } from "../parts.js";
import { head, sheet } from "../shell.js";
import { button, buttons, empty, go, hint, pageLink } from "../ui.js";
import { day, decimal, money, t } from "../words.js";

const states = { active: t`Active`, paused: t`Paused`, done: t`Done` };

/**
 * @param {Api.Goal} [goal]
 * @returns {Form}
 */
const goalForm = (goal) => (done) => {
  const was = { budget: goal?.budget ? decimal(goal.budget) : "", currency: goal?.budget?.currency ?? "USD" };
  return form([
    field(t`Goal`, "title", { required: true, value: goal?.title ?? "", placeholder: t`For example: run 10 km by June` }),
    field(t`Details`, "detail", { rows: 3, value: goal?.detail ?? "" }),
    el("div", "pair", field(t`Budget, if it has one`, "budget", { inputMode: "decimal", value: was.budget }), field(t`Currency`, "currency", { ...needed, maxLength: 3, value: was.currency })),
    goal && labelled(t`State`, select("state", states, goal.state)),
  ], t`Save`, ({ budget, currency, ...rest }) => {
    const changed = budget !== was.budget || (budget && currency !== was.currency);
    return call("store/goals.set", { id: goal?.id, ...rest, ...(changed && { budget: budget || "none", currency }) }).then(done);
  }, goal && risky(t`Remove`, t`Remove this goal, and stop its tasks?`, () => call("store/goals.remove", goal.id)));
};

/** @param {Api.Goal} goal */
function draw(goal) {
  const { budget, spent = [], progress } = goal;
  const latest = progress?.[0];
  const used = budget && (spent.find(({ currency }) => currency === budget.currency) ?? { ...budget, minor: 0 });
  return panel(el("h3", { dir: "auto" }, goal.title), goal.detail && hint(goal.detail), latest && prose(latest.text),
    budget && used ? meter(t`Budget`, used.minor, budget.minor, t`${money(used)} of ${money(budget)}`) : spent.length && hint(t`Spent: ${spent.map(money).join(", ")}`),
    latest?.next && !latest.started && goal.state === "active" && el("div", "note stack", el("p", "", el("b", "", t`Next step`), " ", latest.next),
      buttons(button(t`Start this step`, () => call("store/goals.step", latest.step).then(() => go(`chat/${goal.chat}`)), "primary"))),
    latest && fold(t`Progress so far`, progress.map((step) => [el("small", "", day(step.time)), prose(step.text), sources(step.sources)])),
    buttons(button(t`Edit`, () => edit(t`Goal`, goalForm(goal)), "quiet"), pageLink(t`Open its chat`, `chat/${goal.chat}`)));
}

/** @type {Page} */
export default async function () {
  const goals = await call("store/goals");
  const add = (/** @type {string} */ look) => adder(t`New goal`, goalForm(), look);
  if (!goals.length) return sheet(head(t`Goals`), empty("goals", t`What are you working towards?`, t`Your agent looks at each goal overnight, and proposes the next step.`, add("primary")));
  return sheet(head(t`Goals`, add("quiet")), Object.entries(states).map(([state, title]) => {
    const some = goals.filter((goal) => goal.state === state);
    return some.length && section(title, null, some.map(draw));
  }));
}
