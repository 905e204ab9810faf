// Draws stored messages. A run of tool calls folds into one line.

import { byId, count, el } from "./dom.js";
import { format } from "./format.js";

const log = byId("log");

/** @type {Map<string, HTMLElement>} The steps that wait for a result, by their call. */
const waiting = new Map();

export function clearLog() {
  log.replaceChildren();
  waiting.clear();
}

/** @param {Message} message */
export function addToLog(message) {
  const text = message.text ?? "";
  const title = new Date(message.time).toLocaleString();
  if (message.notice) {
    log.append(el("p", { className: `message notice${message.failed ? " failed" : ""}`, title }, text));
  } else if (message.role === "tool") {
    waiting.get(message.call_id ?? "")?.append(el("pre", { className: message.failed ? "failed" : "" }, text || "(no output)"));
    waiting.delete(message.call_id ?? "");
  } else if (message.role === "user") {
    log.append(el("p", { className: "message user", dir: "auto", title }, text));
  } else if (text.trim()) {
    log.append(el("div", { className: "message assistant", title }, ...format(text)));
  }
  message.calls?.forEach(addStep);
}

/** @param {ToolCall} call */
function addStep(call) {
  const last = log.lastElementChild;
  const fold = last instanceof HTMLDetailsElement ? last : log.appendChild(el("details", { className: "steps" }, el("summary", {})));
  waiting.set(call.id, fold.appendChild(el("div", { className: "step" }, el("b", {}, call.name), el("pre", {}, readable(call.arguments)))));
  const names = [...fold.querySelectorAll("b")].map((b) => b.textContent);
  fold.children[0].textContent = `${count(names.length, "step")}: ${[...new Set(names)].join(", ")}`;
}

/** @param {string} json a call's arguments, which may not parse */
function readable(json) {
  try {
    const fields = Object.entries(JSON.parse(json));
    return fields.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`).join("\n") || json;
  } catch {
    return json;
  }
}
