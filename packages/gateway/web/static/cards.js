// Sentinel's cards. They come over their own stream and are drawn outside the chat.

import { call, stream } from "./api.js";
import { attempt, byId, count, el, sentence } from "./dom.js";
import { repeat } from "./live.js";

/** Milliseconds for which Allow is dead after cards appear or move, so that no click meant for something else lands on it. */
const settling = 800;

/** @type {Record<string, string>} */
const askers = { agent: "Bailey", errand: "An errand", browser: "An errand's browser", tool: "A command that Bailey ran", exec: "A command that you ran" };
/** @type {Record<string, string>} */
const questions = {
  brief: "Hand this text to an errand on the web?", change: "Make this change?",
  read: "Send this request to", write: "Send data to", send: "Send a message through", pay: "Pay",
};
/** @type {Record<string, string>} */
const lifetimes = { once: "once", task: "for this task", chat: "for this chat", "1h": "for an hour", "24h": "for a day", "7d": "for a week", always: "always" };

const list = byId("card-list");

/** @type {Map<string, {element: HTMLElement, allow: HTMLButtonElement, aside: HTMLElement}>} */
const shown = new Map();
let timer = 0;

/** @param {AbortSignal} signal */
export function followCards(signal) {
  unsettle();
  repeat(signal, 1000, (well) =>
    stream("sentinel/cards.watch", {}, signal, (cards) => {
      well();
      update(cards ?? []);
    }));
}

/**
 * Keeps the count in a hidden tab's title.
 * @param {AbortSignal} signal
 */
export function pollCards(signal) {
  repeat(signal, 10_000, async () => {
    const cards = await call("sentinel/cards", {});
    if (!signal.aborted) update(cards ?? []);
  });
}

/** @param {Card[]} cards */
function update(cards) {
  const before = layout();
  for (const [id, { element }] of shown) {
    if (cards.some((card) => card.id === id)) continue;
    if (element.contains(document.activeElement)) byId(cards.length ? "cards-title" : "text").focus();
    element.remove();
    shown.delete(id);
  }
  for (const card of cards) {
    const view = shown.get(card.id) ?? draw(card);
    shown.set(card.id, view);
    view.aside.textContent = aside(card);
  }
  byId("cards-title").textContent = `${count(cards.length, "request")} for your approval`;
  document.title = cards.length ? `(${cards.length}) Bailey` : "Bailey";
  if (layout() !== before) unsettle();
}

function layout() {
  return [...shown].map(([id, { allow }]) => `${id} ${allow.offsetTop}`).join();
}

function unsettle() {
  /** @param {boolean} dead */
  const set = (dead) => shown.forEach(({ allow }) => (allow.disabled = dead));
  set(true);
  clearTimeout(timer);
  timer = setTimeout(set, settling, false);
}

/**
 * Says what may change while a card is open.
 * @param {Card} card
 */
function aside(card) {
  return [
    card.waiting === 0 && "What asked is no longer waiting.",
    card.waiting > 1 && `${card.waiting} identical requests are waiting.`,
    card.purpose && `A model’s guess at the purpose, which may be wrong: “${card.purpose}”`,
  ].filter(Boolean).join(" ");
}

/** @param {Card} card */
function facts(card) {
  const rows = [
    ["Action", card.summary],
    ["Who asks", [askers[card.kind] ?? card.kind, card.title].filter(Boolean).join(": ")],
    ["You asked", card.request],
    ["It has read", card.sources?.join(", ") || "nothing private"],
  ];
  return el("dl", {}, ...rows.flatMap(([name, value]) => (name && value ? [el("dt", {}, name), el("dd", {}, value)] : [])));
}

/** @param {Card} card */
function content(card) {
  if (!card.content) return [];
  const caption = card.partial ? `Only the start of ${count(card.size, "byte")}:` : `Exact content, ${count(card.size, "byte")}:`;
  return [el("p", { className: "aside" }, caption), el("pre", {}, card.content)];
}

/** @param {Card} card */
function draw(card) {
  const offered = card.lifetimes.flatMap((name) => (name === "always" ? ["1h", "24h", "7d", name] : [name]));
  const lifetime = el("select", { ariaLabel: "For how long" }, ...offered.map((value) => el("option", { value }, lifetimes[value] ?? `for ${value}`)));
  const error = el("p", { className: "error", role: "alert" });
  /** @param {boolean} allow */
  const answer = (allow) => attempt(error, () => call("sentinel/cards.answer", { id: card.id, allow, for: allow ? lifetime.value : undefined }));
  const allow = el("button", { className: "allow primary", disabled: true, onclick: () => answer(true) }, "Allow");
  const deny = el("button", { className: "deny", onclick: () => answer(false) }, "Deny");
  const aside = el("p", { className: "aside" });
  const element = el("article", { className: "card" },
    el("h3", {}, questions[card.via] ?? questions[card.class] ?? card.class, " ", el("bdi", { dir: "ltr" }, card.destination)),
    el("p", {}, sentence(card.reason)),
    ...(card.warnings ?? []).map((warning) => el("p", { className: "warning" }, warning)),
    facts(card), ...content(card),
    el("div", { className: "row" }, deny, allow, lifetime), error, aside);
  list.append(element);
  return { element, allow, aside };
}
