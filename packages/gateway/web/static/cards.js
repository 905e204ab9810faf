// Sentinel's cards. They come over their own stream, and are drawn outside every page,
// in a colour that nothing else has.

import { call, stream } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { follow } from "./live.js";
import { button, buttons, dialog, errorPlace, hint, pageLink, settling } from "./ui.js";
import { dotted, lifetime, sentence, size, source, t, translated } from "./words.js";

/** @type {Record<string, string>} */
const askers = { agent: t`Your agent`, errand: t`An errand`, browser: t`An errand's browser`, tool: t`A command that your agent ran`, exec: t`A command that you ran` };
/** @type {Record<string, string>} */
const questions = {
  brief: t`Hand this text to an errand on the web?`, change: t`Make this change?`,
  read: t`Send this request?`, write: t`Send this data?`, send: t`Send this message?`, pay: t`Make this payment?`,
};

const panel = byId("cards");
const [title, list] = [el("h2", { id: "cards-title" }), el("div", "card-list")];
const summary = el("summary", "", icon("shield"), title, icon("next"));
const fold = el("details", { open: true, ontoggle: unsettle }, summary, list, hint(t`Approvals appear only here. Nothing in a chat can ask for one or give one.`));

/** @type {Map<string, {element: HTMLElement, allow: HTMLButtonElement, aside: HTMLElement}>} */
const shown = new Map();
let timer = 0;

/** @param {AbortSignal} signal */
export function followCards(signal) {
  fill(panel, fold);
  follow(signal, 1000, (run, well) => stream("sentinel/cards.watch", {}, run, (cards) => {
    well();
    update(cards ?? []);
  }));
  setInterval(() => document.hidden && call("sentinel/cards").then(update, console.warn), 10_000); // for the count in the tab's title
  document.addEventListener("visibilitychange", unsettle);
  document.addEventListener("close", unsettle, true); // a dialog may have covered a card
}

/** @param {Api.Card[]} cards */
function update(cards) {
  const before = layout();
  for (const [id, { element }] of shown) {
    if (cards.some((card) => card.id === id)) continue;
    if (element.contains(document.activeElement)) (cards.length ? summary : byId("page").querySelector("h1"))?.focus();
    element.remove();
    shown.delete(id);
  }
  for (const card of cards) {
    const view = shown.get(card.id) ?? draw(card);
    shown.set(card.id, view);
    view.aside.textContent = aside(card);
  }
  const count = !cards.length ? "" : cards.length === 1 ? t`1 request needs your approval` : t`${cards.length} requests need your approval`;
  if (title.textContent !== count) title.textContent = byId("announce").textContent = count;
  document.title = cards.length ? `(${cards.length}) Bailey` : "Bailey";
  panel.hidden = !cards.length;
  fold.open ||= panel.hidden;
  if (layout() !== before) unsettle();
}

const layout = () => [...shown].map(([id, { allow }]) => `${id} ${allow.offsetTop}`).join();

function unsettle() {
  /** @param {boolean} dead */
  const set = (dead) => shown.forEach(({ allow }) => (allow.disabled = dead));
  set(true);
  clearTimeout(timer);
  timer = setTimeout(set, settling, false);
}

/**
 * Says what may change while a card is open.
 * @param {Api.Card} card
 */
function aside(card) {
  return [
    card.waiting === 0 && t`What asked is no longer waiting.`,
    card.waiting > 1 && t`${card.waiting} identical requests are waiting.`,
    card.purpose && t`A model's guess at the purpose, which may be wrong: “${card.purpose}”`,
  ].filter(Boolean).join(" ");
}

/**
 * What goes where, at a glance.
 * @param {Api.Card} card
 */
function route(card) {
  const to = card.via === "brief" ? t`Public web sites` : card.destination || t`Stays on your appliance`;
  return el("dl", "route", el("dt", "", t`It has read`), el("dd", "", card.sources?.map(source).join(", ") || t`Nothing private`),
    el("dt", "", t`Goes to`), el("dd", { dir: "ltr" }, to));
}

/** @param {string} jpeg in base64 */
function screenshot(jpeg) {
  const picture = () => el("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: t`The page as the errand sees it`, width: 1280, height: 900 });
  return button(picture(), () => dialog(t`The page as the errand sees it`, picture, "wide"), "shot");
}

/** @param {Api.Card} card */
function draw(card) {
  const offered = (card.lifetimes ?? []).flatMap((name) => (name === "always" ? ["1h", "24h", "7d", name] : [name]));
  const lasts = el("select", { ariaLabel: t`For how long`, hidden: offered.length < 2 }, offered.map((value) => el("option", { value }, lifetime(value))));
  const allow = button(card.may_order ? t`This is no order: allow` : card.class === "pay" ? t`Pay` : t`Allow`,
    () => call("sentinel/cards.answer", { id: card.id, allow: true, for: lasts.value, no_order: card.may_order }), "allow primary");
  const aside = el("p", "hint");
  const element = el("article", "card",
    el("h3", "", questions[card.via] ?? questions[card.class]), route(card),
    el("p", "what", card.summary),
    card.screenshot && screenshot(card.screenshot),
    card.content && [hint(card.partial ? t`Only the start of ${size(card.size)}:` : t`Exact content, ${size(card.size)}:`), el("pre", "", card.content)],
    card.warnings?.map((warning) => el("p", "warning", translated(warning))),
    el("dl", "",
      el("dt", "", t`Why it asks`), el("dd", "", sentence(card.reason)),
      el("dt", "", t`Who asks`), el("dd", "", dotted(askers[card.kind] ?? card.kind, card.title)),
      card.request && [el("dt", "", t`You asked`), el("dd", "", card.request)]),
    card.summary.startsWith("Take over the browser") && card.destination.startsWith("browser") && pageLink(t`Open the browser`, "browser"),
    errorPlace(), buttons(lasts, button(t`Deny`, () => call("sentinel/cards.answer", { id: card.id, allow: false }), "deny"), allow), aside);
  allow.disabled = true;
  list.append(element);
  return { element, allow, aside };
}
