// A chat: its history, the answer being written, and the owner's next message.

import { call, currentModel, stream } from "../api.js";
import { composer } from "../chat/composer.js";
import { doing, Log } from "../chat/log.js";
import { markdown } from "../chat/markdown.js";
import { el, fill } from "../dom.js";
import { follow } from "../live.js";
import { avatar, chats, head, persona } from "../shell.js";
import { button, hint, iconButton, pageLink } from "../ui.js";
import { t } from "../words.js";

const pageSize = 60;

/**
 * Keeps the end of the chat in view, unless the owner has scrolled up.
 * @param {HTMLElement} scroller
 * @returns {() => void} goes back to the end
 */
function followEnd(scroller) {
  let [atEnd, lastTop] = [true, 0];
  const keep = () => void (atEnd && (scroller.scrollTop = scroller.scrollHeight));
  scroller.onscroll = () => {
    // Text that has arrived since the last scroll is no reason to stop following; scrolling up is.
    atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40 || (atEnd && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  };
  scroller.addEventListener("click", () => (atEnd = false), true); // what is unfolded stays where it is
  const sizes = new ResizeObserver(keep);
  [scroller, ...scroller.children].forEach((element) => sizes.observe(element));
  return () => {
    atEnd = true;
    keep();
  };
}

/** @param {Api.ChatState} state */
function activity({ tasks, steps, draft }) {
  if (!tasks?.length || (draft && !steps?.length)) return [];
  const step = steps?.[0];
  const browsing = steps?.some(({ tool }) => ["look_up", "errands", "mandate"].includes(tool));
  return [el("i", "pulse"), el("span", "", step ? doing(step.tool) : t`Thinking`, step?.detail && `: ${step.detail}`), browsing && pageLink(t`Watch`, "browser", "quiet")];
}

/**
 * @param {boolean} ready whether a model is set
 * @param {(text: string) => void} write
 */
function greeting(ready, write) {
  const starters = [t`What can you do for me?`, t`Remind me tomorrow at 9 to water the plants`, t`What is the weather like this weekend?`];
  return el("div", "empty greeting", avatar(), el("h2", "", t`Hello, I am ${persona.name}`),
    hint(t`Ask me anything. Whatever needs your approval appears in amber, outside the chat.`),
    ready ? starters.map((text) => button(text, () => write(text))) : pageLink(t`Finish setting up`, "welcome", "primary"));
}

/** @type {Page} */
export default async function ({ args: [chat = "main"], signal }) {
  const [log, draft, status] = [new Log(), el("div", { id: "draft", className: "message assistant" }), el("p", { id: "activity", role: "status" })];
  const earlier = Object.assign(button(t`Show earlier messages`, () => load(log.messages), "quiet"), { id: "earlier" });
  const [model] = await Promise.all([currentModel(), load([])]);
  const box = composer(chat, { voice: Boolean(model?.transcription), signal, sending: () => toEnd() });
  const scroller = el("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: t`Messages` },
    el("div", "thread", earlier, log.element, greeting(Boolean(model), box.write), draft, status));
  const toEnd = followEnd(scroller);
  let [text, frame] = ["", 0];

  /** @param {Api.Message[]} later those that stay after the page that is read */
  async function load(later) {
    const page = await call("store/chat.history", { chat, before: later[0]?.id, limit: pageSize });
    log.reset([...page, ...later]);
    earlier.hidden = page.length < pageSize;
    log.element.querySelector(`#m${later.find((m) => m.role !== "tool" && m.text)?.id}`)?.scrollIntoView({ block: "center" });
  }

  /** @param {Api.ChatEvent} event */
  function apply({ message, text: more, state }) {
    text = state ? (state.draft ?? "") : text + (more ?? "");
    if (message) log.add(message);
    if (message?.role === "assistant" && !message.notice && !message.unprompted) text = "";
    if (state) box.stop.hidden = !state.tasks?.length;
    if (state || more) fill(status, state && activity(state));
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      fill(draft, text && markdown(text));
    });
  }

  // Messages may have been forgotten while the stream was away, so each new one reads the chat again.
  let [stale, emptied] = [false, false];
  follow(signal, 500, async (run, well) => {
    const [first, again] = [log.messages.at(-1), new AbortController()];
    if (emptied) {
      await load([]);
      emptied = false;
    } else if (stale && first) {
      const page = await call("store/chat.history", { chat, before: first.id + 1, limit: Math.min(500, log.messages.length) });
      if (run.aborted) return;
      if (page[0]?.id !== log.messages.slice(-500)[0].id || page.length < Math.min(500, log.messages.length)) log.reset(page);
    }
    stale = true;
    await stream("store/chat.watch", { chat, after: log.messages.at(-1)?.id ?? 0 }, AbortSignal.any([run, again.signal]), (event) => {
      well();
      apply(event);
      if (!event.forgot) return;
      log.reset([]); // at once, since the chat itself may be gone
      emptied = true;
      again.abort();
    }).catch((error) => again.signal.aborted || Promise.reject(error));
  });

  const side = chats.find(({ id, kind }) => id === chat && kind !== "main");
  const heading = head(el("bdi", "", side?.title ?? persona.name),
    side && iconButton("more", t`Rename or delete`, async () => (await import("./chats.js")).manage(side)),
    iconButton("chats", t`Search and all chats`, "chats"));
  return [heading, scroller, (side?.kind ?? "side") === "side" && box.element];
}
