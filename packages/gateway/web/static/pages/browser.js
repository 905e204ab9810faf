// An errand's browser, to watch or to take over. The screen is a picture: nothing of the site runs here.

import { call, stream } from "../api.js";
import { el, fill } from "../dom.js";
import { exact, field, form } from "../form.js";
import { awaitWhileShown, follow } from "../live.js";
import { row, rows } from "../parts.js";
import { head, sheet } from "../shell.js";
import { button, buttons, empty, go, hint, pageLink, refresh, toast } from "../ui.js";
import { sentence, t } from "../words.js";

const keys = ["Enter", "Backspace", "Delete", "ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown"];

/**
 * Passes on what the owner does on the screen, in order, and returns the controls for a phone or a keyboard.
 * @param {Api.OpenBrowser} browser
 * @param {HTMLImageElement} screen
 */
function controls({ id, site }, screen) {
  let queue = Promise.resolve();
  /** @param {Omit<Api.Input, "id">} input */
  const send = (input) => (queue = queue.then(() => call("browser/input", { id, ...input })).then(() => {}, (error) => toast(sentence(error))));
  /** @param {number} down */
  const scroll = (down) => send({ kind: "scroll", x: screen.naturalWidth / 2, y: screen.naturalHeight / 2, down });
  screen.tabIndex = 0;
  screen.onclick = ({ offsetX, offsetY }) => send({ kind: "click", x: (offsetX * screen.naturalWidth) / screen.clientWidth, y: (offsetY * screen.naturalHeight) / screen.clientHeight });
  screen.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || (event.key.length > 1 && !keys.includes(event.key))) return;
    event.preventDefault();
    send({ kind: event.key.length > 1 ? "key" : "text", text: event.key });
  };
  const typing = form(field(t`Type into the page`, "text", { ...exact, required: true }), t`Type`, ({ text }) => send({ kind: "text", text }).then(() => typing.reset()));
  return [buttons(button(t`Scroll up`, () => scroll(-500)), button(t`Scroll down`, () => scroll(500)),
    ["Tab", "Enter", "Backspace", "Escape"].map((text) => button(text, () => send({ kind: "key", text })))), site && typing];
}

/** @type {Page} */
export default async function ({ args: [wanted, mode], signal }) {
  const open = await call("browser/list");
  const browser = open.find(({ id }) => id === wanted) ?? (open.length === 1 ? open[0] : undefined);
  if (!browser) {
    const list = rows(open.map(({ id, title, site }) => row({ icon: "globe", title, detail: site, open: `browser/${id}` }))) ||
      empty("globe", t`No browser is open`, t`When an errand uses one, you can watch it here and take over.`);
    awaitWhileShown(list, async () => (await call("browser/list")).length !== open.length, refresh);
    return sheet(head(t`Browser`), list);
  }
  const { id } = browser;
  const mine = mode === "mine" && id === wanted;
  const [address, screen] = [el("p", { className: "address", dir: "ltr" }), el("img", { className: "screen", alt: t`The page as the errand sees it`, width: 1280, height: 900 })];
  follow(signal, 1000, async (run, well) => {
    if (!(await call("browser/list")).some((other) => other.id === id)) return refresh();
    await stream("browser/watch", { id, take_over: mine }, run, ({ jpeg, url }) => {
      well();
      screen.src = `data:image/jpeg;base64,${jpeg}`;
      fill(address, url);
    }).catch((error) => {
      if (!mine || run.aborted) throw error;
      toast(sentence(error)); // trying again by itself would ask for the passkey again and again
      go(`browser/${id}`);
    });
  });
  return sheet(head(t`Browser`, mine ? pageLink(t`Hand back`, `browser/${id}`, "primary") : pageLink(t`Take over`, `browser/${id}/mine`)),
    hint(mine ? t`The errand waits while you are on this page.` : browser.title),
    el("div", "stack", address, screen, mine && controls(browser, screen)));
}
