// Keeps the page up to date over connections that may drop at any moment.

import { byId, sentence } from "./dom.js";

/** @type {Map<Function, string>} What each failing task last said. */
const troubles = new Map();

/**
 * @param {Function} task
 * @param {string} [text]
 */
function report(task, text) {
  if (text) troubles.set(task, text);
  else troubles.delete(task);
  const [first] = troubles.values();
  byId("trouble").textContent = first ? `${first} Trying again…` : "";
}

/**
 * Runs task again whenever it has ended, until signal aborts. A failure is
 * shown until the task succeeds, or calls well.
 * @param {AbortSignal} signal
 * @param {number} pause milliseconds between runs
 * @param {(well: () => void) => Promise<unknown>} task
 */
export async function repeat(signal, pause, task) {
  const well = () => void (troubles.has(task) && report(task));
  signal.addEventListener("abort", well);
  while (!signal.aborted) {
    await task(well).then(well, (error) => signal.aborted || report(task, sentence(error)));
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
