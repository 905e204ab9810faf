// Keeps the page up to date over connections that may drop at any moment.

import { byId } from "./dom.js";
import { sentence, t } from "./words.js";

/** @type {Map<object, string>} What each failing task last said. */
const troubles = new Map();

/**
 * @param {object} task
 * @param {string} [text]
 */
function report(task, text) {
  if (text) troubles.set(task, text);
  else if (!troubles.delete(task)) return;
  const [first] = troubles.values();
  const banner = first ? t`${first} Trying again…` : "";
  if (byId("trouble").textContent !== banner) byId("trouble").textContent = banner;
}

/**
 * Runs task again whenever it has ended, until signal aborts. A failure is shown until the task
 * succeeds, or calls well. A browser allows six connections to a server, so in a hidden tab the
 * task is aborted and waits. It starts afresh when the tab or the network comes back.
 * @param {AbortSignal} signal
 * @param {number} pause milliseconds between runs
 * @param {(signal: AbortSignal, well: () => void) => Promise<unknown>} task
 */
export function follow(signal, pause, task) {
  if (signal.aborted) return;
  let run = new AbortController();
  const well = () => report(task);
  const restart = async () => {
    run.abort();
    well();
    if (document.hidden || signal.aborted) return;
    const own = (run = new AbortController()).signal;
    while (!own.aborted) {
      await task(own, well).then(well, (error) => own.aborted || report(task, sentence(error)));
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  };
  document.addEventListener("visibilitychange", restart, { signal });
  addEventListener("online", restart, { signal });
  signal.addEventListener("abort", restart);
  restart();
}

/**
 * Asks every two seconds whether something has happened, until it has or element has left the page.
 * @param {Element} element
 * @param {() => Promise<unknown>} happened
 * @param {() => unknown} then
 */
export function awaitWhileShown(element, happened, then) {
  setTimeout(async () => {
    if (!element.isConnected) return;
    if (await happened().catch(() => false)) then();
    else awaitWhileShown(element, happened, then);
  }, 2000);
}
