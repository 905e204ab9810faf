// Spending, budgets, known payees, and the model's tokens.

import { call, collect } from "../api.js";
import { el } from "../dom.js";
import { adder, edit, field, form, needed } from "../form.js";
import { chart, grouped, meter, panel, risky, row, rows, section, tabs } from "../parts.js";
import { subpage } from "../shell.js";
import { action, badge, button, buttons, empty, hint } from "../ui.js";
import { clock, day, decimal, dotted, money, t } from "../words.js";

/**
 * Sums the ledger's lines by payment, newest first. One that is open counts in full, as it does against the budgets.
 * @param {Streams["sentinel/money.ledger"][1][]} lines
 */
function payments(lines) {
  return [...Map.groupBy(lines.filter((line) => line.payment), (line) => line.payment).values()].reverse().map((own) => {
    const sum = (/** @type {string} */ kind) => own.reduce((total, line) => total + (line.kind === kind ? line.minor : 0), 0);
    const open = !own.some(({ kind }) => kind === "release");
    return { ...own[0], pending: open && !sum("charge") && !own[0].saved_card, refunded: sum("refund"), value: open ? Math.max(own[0].minor, sum("charge")) : sum("charge") };
  });
}

/** @param {AbortSignal} signal */
async function spending(signal) {
  const paid = payments(await collect("sentinel/money.ledger", {}, signal));
  if (!paid.length) return empty("money", t`Nothing was spent`, t`Each purchase appears here, with who approved it.`);
  return [
    [...Map.groupBy(paid, ({ currency }) => currency)].map(([currency, some]) => panel(chart(some, (minor) => money({ minor, currency })))),
    grouped(paid.slice(0, 500), ({ time }) => day(time), ({ payee, time, value, currency, pending, refunded, approved_by }) => row({
      title: payee || t`Something that was forgotten`,
      detail: dotted(clock(time), approved_by.startsWith("owner, on card") ? t`You approved it` : approved_by, refunded > 0 && t`${money({ minor: refunded, currency })} refunded`),
      end: [pending && badge(t`Pending`), value ? el("b", "", money({ minor: value, currency })) : badge(t`Not charged`)],
    }))];
}

/**
 * @param {Api.Budget} [budget]
 * @returns {Form}
 */
const budgetForm = (budget) => (done) => {
  const amount = (/** @type {string} */ label, /** @type {"payment" | "day" | "month" | "goal" | "confirm"} */ name, help = "") =>
    field(label, name, { ...needed, inputMode: "decimal", value: budget ? decimal({ minor: budget[name], currency: budget.currency }) : "" }, help);
  return form([
    !budget && field(t`Currency`, "currency", { ...needed, maxLength: 3, placeholder: "CNY" }),
    el("div", "pair", amount(t`One payment`, "payment"), amount(t`One goal`, "goal"), amount(t`Any 24 hours`, "day"), amount(t`Any 31 days`, "month")),
    amount(t`A known payee, a day, without asking`, "confirm", t`With 0, every payment needs your approval.`),
  ], t`Save`, (values) => call("sentinel/money.budgets.set", { currency: budget?.currency, ...values }).then(done),
  budget && risky(t`Remove`, t`Remove ${budget.currency}?`, () => call("sentinel/money.budgets.set", { currency: budget.currency, remove: true })));
};

/** @param {Api.Budget} budget */
function budgetPanel(budget) {
  const say = (/** @type {number} */ minor) => money({ minor, currency: budget.currency });
  return panel(el("header", "", el("h3", "", budget.currency), button(t`Edit`, () => edit(t`Budget`, budgetForm(budget)), "quiet")),
    meter(t`Any 24 hours`, budget.spent_day, budget.day, t`${say(budget.spent_day)} of ${say(budget.day)}`),
    meter(t`Any 31 days`, budget.spent_month, budget.month, t`${say(budget.spent_month)} of ${say(budget.month)}`), hint(t`At most ${say(budget.payment)} in one payment.`));
}

async function budgets() {
  const [all, payees] = await Promise.all([call("sentinel/money.budgets"), call("sentinel/money.payees")]);
  /** @type {Form} */
  const payeeForm = (done) => form(field(t`Site`, "payee", { ...needed, placeholder: "shop.example.com" }), t`Save`, ({ payee }) => call("sentinel/money.payees.add", payee).then(done));
  return [section(t`Budgets`, adder(t`Add a currency`, budgetForm()), all.map(budgetPanel)),
    section(t`Known payees`, adder(t`Add`, payeeForm), rows(payees.map((payee) => row({ title: payee, end: action(t`Remove`, () => call("sentinel/money.payees.remove", payee), "quiet danger") })), t`None.`))];
}

async function tokens() {
  const { cap, share, today, days } = await call("model/usage");
  /** @type {Form} */
  const capForm = (done) => form([field(t`Tokens a day`, "cap", { type: "number", required: true, min: 0, value: cap }),
    field(t`Percent of them for work in the background`, "share", { type: "number", required: true, min: 0, max: 100, value: share })], t`Save`, async (to) => {
    if (Number(to.cap) !== cap) await call("model/cap", Number(to.cap));
    if (Number(to.share) !== share) await call("model/share", Number(to.share));
    done();
  });
  return [panel(meter(t`Today`, today.counted, cap, t`${today.counted} of ${cap}`), buttons(button(t`Change the daily cap`, () => edit(t`Change the daily cap`, capForm)))),
    panel(chart([today, ...(days ?? [])].map(({ date, counted }) => ({ time: `${date}T12:00`, value: counted })), (n) => t`${n} tokens`)), hint(t`Your provider bills you for tokens. Its days are in UTC.`)];
}

/** @type {Page} */
export default async function ({ args: [view = "spending"], signal }) {
  return subpage(t`Money`, tabs("money", view, { spending: t`Spending`, budgets: t`Budgets`, tokens: t`Model` }),
    await (view === "budgets" ? budgets() : view === "tokens" ? tokens() : spending(signal)));
}
