// Forgetting: the plan, the owner's word, and the receipt.

import { call } from "../api.js";
import { el, fill } from "../dom.js";
import { closeDialogs, fold, prose, row, rows } from "../parts.js";
import { button, buttons, dialog, hint, refresh } from "../ui.js";
import { sentence, t, translated } from "../words.js";

/** @param {Record<string, number> | null | undefined} counts */
export const tally = (counts) => Object.entries(counts ?? {}).map(([what, n]) => `${translated(what)} × ${n}`).join(", ") || t`nothing`;

/**
 * @param {string} title
 * @param {string[] | null} lines
 */
const points = (title, lines) => [el("h3", "", title), el("ul", "hint", lines?.map((line) => el("li", "", sentence(line))))];

/** @param {Api.Receipt} receipt */
export function outcome({ done, remaining }) {
  if (!done) return t`Not finished yet: Bailey keeps trying.`;
  return Object.keys(remaining ?? {}).length ? t`The second check still found ${tally(remaining)}. Forget it again.` : t`Checked again and found nothing. The old keys are destroyed.`;
}

/**
 * Shows what would be erased, and erases it if the owner agrees.
 * @param {Api.Forgetting} request
 * @param {() => unknown} [after]
 */
export async function forget(request, after = refresh) {
  const plan = await call("store/forget.plan", request);
  closeDialogs();
  return dialog(t`Forget for good`, (close) => {
    const erase = async () => {
      const receipt = await call("store/forget", request);
      place.closest("dialog")?.addEventListener("close", after);
      if (!place.isConnected) after();
      fill(place, prose(t`Erased: ${tally(receipt.erased)}.`), prose(outcome(receipt)), receipt.backups && prose(receipt.backups),
        points(t`Out of reach`, receipt.out_of_reach), buttons(button(t`Done`, close, "primary")));
      place.querySelector("button")?.focus();
    };
    /** @type {HTMLElement} */
    const place = el("div", "stack", prose(t`Found: ${tally(plan.found)}. This cannot be undone.`),
      rows((plan.entries ?? []).map(({ what, text }) => row({ title: text, detail: translated(what) }))),
      fold(t`What else it does, and cannot do`, points(t`It also`, plan.also), points(t`Out of reach`, plan.out_of_reach)),
      request.everything && hint(t`This erases all chats, all memory and all files.`),
      buttons(button(t`Cancel`, close), button(t`Forget`, erase, "primary danger")));
    return place;
  });
}
