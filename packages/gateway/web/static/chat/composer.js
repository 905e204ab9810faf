// The box in which the owner writes, attaches files and speaks.

import { call } from "../api.js";
import { el, fill } from "../dom.js";
import { icon } from "../icons.js";
import { persona } from "../shell.js";
import { attempt, errorPlace, iconButton } from "../ui.js";
import { t } from "../words.js";

/**
 * What was begun in each chat, kept while other pages are shown. A message that may have
 * arrived goes again under the same key, so that it is stored once.
 * @type {Map<string, {text: string, files: string[], tried: string, key: string}>}
 */
const unsent = new Map();

const touchScreen = matchMedia("(pointer: coarse)");
const random = () => crypto.getRandomValues(new Uint32Array(1))[0].toString(36);

/**
 * @param {string} chat
 * @param {{voice: boolean, signal: AbortSignal, sending: () => void}} options
 */
export function composer(chat, { voice, signal, sending }) {
  const kept = unsent.get(chat) ?? { text: "", files: [], tried: "", key: "" };
  unsent.set(chat, kept);
  const text = el("textarea", { id: "text", rows: 1, dir: "auto", value: kept.text, autofocus: !touchScreen.matches, ariaLabel: t`Message`, placeholder: t`Message ${persona.name}` });
  const chips = el("div", "chips");
  const picker = el("input", { type: "file", multiple: true, hidden: true, onchange: () => attach([...(picker.files ?? [])]) });
  const clip = iconButton("attach", t`Attach files`, () => picker.click());
  const send = el("button", { id: "send", className: "round primary", ariaLabel: t`Send` }, icon("send"));
  const stop = Object.assign(iconButton("stop", t`Stop`, () => call("store/chat.stop", { chat }).then(() => text.focus())), { id: "stop", hidden: true });
  const mic = voice && Object.assign(iconButton("mic", t`Record a voice note`, record), { id: "mic" });
  const element = el("form", "composer", errorPlace(), chips, el("div", "box", picker, clip, text, mic, stop, send));
  let uploads = Promise.resolve();

  /** @param {string} value */
  function write(value) {
    text.value = kept.text = value;
    text.focus();
  }

  function drawChips() {
    fill(chips, kept.files.map((name) => el("span", "chip", el("bdi", "", name.split("/").pop()), iconButton("close", t`Remove`, async () => {
      kept.files = kept.files.filter((other) => other !== name);
      drawChips();
      text.focus();
      await call("store/files.remove", name);
    }))));
  }

  /** @param {File[]} files each gets a folder of its own, so that none replaces another */
  function attach(files) {
    picker.value = "";
    uploads = uploads.then(() => attempt(clip, async () => {
      for (const file of files) {
        const name = `attached/${new Date().toISOString().slice(0, 10)}-${random()}/${file.name}`;
        const stored = await call("store/files.put", { name, size: file.size }, file);
        kept.files.push(stored.name);
        drawChips();
      }
    }));
  }

  async function record() {
    const { dictate } = await import("./voice.js");
    write(`${text.value} ${await dictate(signal)}`.trim());
  }

  async function submit() {
    const message = { chat, text: text.value, files: [...kept.files] };
    if (!message.text.trim() && !message.files.length) return;
    if (kept.tried !== JSON.stringify(message)) Object.assign(kept, { tried: JSON.stringify(message), key: random() + random() + random() });
    sending();
    await call("store/chat.send", { ...message, key: kept.key });
    Object.assign(kept, { tried: "", files: kept.files.filter((name) => !message.files.includes(name)) });
    drawChips();
    if (text.value.startsWith(message.text)) write(text.value.slice(message.text.length).trimStart());
  }

  element.onsubmit = (event) => {
    event.preventDefault();
    if (!clip.ariaBusy) attempt(send, submit);
    else uploads.then(() => element.querySelector(".error:empty") && attempt(send, submit)); // not without a file that failed
  };
  text.oninput = () => (kept.text = text.value);
  text.onpaste = (event) => {
    if (event.clipboardData?.files.length && !event.clipboardData.types.includes("text/plain")) attach([...event.clipboardData.files]);
  };
  text.onkeydown = (event) => {
    // On a touch keyboard, and while a character is being composed, Enter is part of the text.
    const composing = event.isComposing || event.keyCode === 229; // Safari sets only the second
    if (event.key !== "Enter" || event.shiftKey || composing || touchScreen.matches) return;
    event.preventDefault();
    element.requestSubmit();
  };
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    attach([...event.dataTransfer.files]);
  }, { signal });
  drawChips();
  return { element, stop, write };
}
