// Work that the agent offers to do, each as a small contract.

import { call } from "../api.js";
import { el } from "../dom.js";
import { facts, fold, panel, prose, row, rows, section, sources } from "../parts.js";
import { head, sheet } from "../shell.js";
import { action, badge, button, buttons, empty, go } from "../ui.js";
import { t } from "../words.js";

/** @param {Api.Idea} idea */
function offer(idea) {
  return panel(el("h3", { dir: "auto" }, idea.title),
    facts([t`You get`, idea.get], [t`It will not`, idea.limits], [t`Done when`, idea.done_when]),
    fold(t`Why this?`, prose(idea.why), sources(idea.sources)),
    buttons(action(t`No, thanks`, () => call("store/ideas.dismiss", idea.id)),
      button(t`Do it`, async () => go(`chat/${(await call("store/ideas.accept", idea.id)).chat}`), "primary")));
}

/** @param {Api.Idea} idea */
function accepted({ title, state, check, chat }) {
  /** @type {Record<string, Child>} */
  const states = { working: badge(t`Working`), met: badge(t`Done`, "good"), unmet: badge(t`Fell short`, "bad"), unchecked: badge(t`Not checked`) };
  return row({ title, detail: check, end: states[state], open: chat && `chat/${chat}` });
}

/** @type {Page} */
export default async function () {
  const ideas = await call("store/ideas");
  const [open, taken] = [ideas.filter(({ state }) => state === "open"), ideas.filter(({ state }) => state !== "open" && state !== "dismissed")];
  return sheet(head(t`Ideas`),
    open.length ? section(t`For you`, null, open.map(offer)) : empty("ideas", t`No ideas right now`, t`As your agent gets to know you, it offers things that it could do. Nothing starts until you say so.`),
    taken.length && section(t`Accepted`, null, rows(taken.map(accepted))));
}
