// Voice notes. The recording goes to the model's provider, and only its text comes back.

import { call } from "../api.js";
import { el } from "../dom.js";
import { icon } from "../icons.js";
import { button, buttons, dialog, hint } from "../ui.js";
import { t } from "../words.js";

/** At this rate ten minutes are far below api.MaxRecording. */
const [bitsPerSecond, longest] = [48_000, 600_000];

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(String(reader.result).replace(/^.*,/, "")), onerror: reject });
    reader.readAsDataURL(blob);
  });
}

/**
 * Records until the owner has finished, and returns what they said: nothing if they cancel.
 * If the provider fails, the recording is kept for another try.
 * @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
export async function dictate(signal) {
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
    throw new Error(t`The microphone is not available. Allow it in your browser's settings for this site.`);
  });
  const recorder = new MediaRecorder(microphone, { audioBitsPerSecond: bitsPerSecond });
  /** @type {Promise<Blob>} */
  const recording = new Promise((resolve) => (recorder.ondataavailable = (event) => resolve(event.data)));
  const pulse = el("div", "recording", icon("mic"));
  const stop = () => {
    recorder.stop();
    microphone.getTracks().forEach((track) => track.stop());
    pulse.classList.add("ended");
  };
  recorder.start();
  setTimeout(stop, longest);
  signal.addEventListener("abort", stop);
  let said = "";
  await dialog(t`Listening…`, (close) => [pulse, hint(t`Your model's provider turns this into text, which you can check before you send it.`),
    buttons(button(t`Cancel`, close), button(t`Done`, async () => {
      stop();
      const audio = await recording;
      said = await call("model/transcribe", { type: audio.type, audio: await base64(audio) });
      close();
    }, "primary"))]);
  await new Promise((resolve) => pulse.closest("dialog")?.addEventListener("close", resolve));
  stop();
  return said;
}
