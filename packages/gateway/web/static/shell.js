// What stands around every page: the navigation, the agent's face, and the pause banner.

import { call } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { action, iconButton } from "./ui.js";
import { t } from "./words.js";

export const persona = { name: "Bailey", picture: 0 };

/** As many as api.Pictures. The first is Bailey's own. */
export const pictures = ["", "🦉", "🐼", "🐙", "🐢", "🐳", "🐈‍⬛", "🌱"];

export function avatar(picture = persona.picture) {
  return el("span", { className: `avatar p${picture}`, ariaHidden: "true" }, pictures[picture]);
}

const places = /** @type {const} */ ([["chat", t`Chat`], ["feed", t`Feed`], ["ideas", t`Ideas`], ["goals", t`Goals`], ["library", t`Library`]]);
const nav = byId("nav");
const [tabs, sideChats, me] = [el("div", "places"), el("div", "side"), el("a", { className: "me", href: "#/settings" })];

/**
 * @param {string} path
 * @param {...Child} label
 */
const entry = (path, ...label) => el("a", { href: `#/${path}` }, label);

fill(tabs, places.map(([name, title]) => entry(name, icon(name), title)));
fill(nav, me, tabs, el("div", "side-head", t`Side chats`, iconButton("search", t`Search and all chats`, "chats")), sideChats).ariaLabel = t`Main`;

/** @param {string} path of the page that is shown */
export function markPlace(path) {
  const links = [...nav.querySelectorAll("a")];
  const current = links.find((a) => a.hash === `#/${path}`) ?? links.find((a) => a.hash === `#/${path.split("/")[0]}`) ?? (!path.startsWith("chats") && me);
  for (const a of links) a.ariaCurrent = a === current ? "page" : null;
}

/** @type {Api.Chat[]} */
export let chats = [];

/** Reads what the shell shows. */
export async function loadShell() {
  const [now, all] = await Promise.all([call("store/persona.get"), call("store/chats.list"), showPaused()]);
  Object.assign(persona, now);
  chats = all;
  fill(me, avatar(), el("span", "text", el("bdi", "", persona.name), el("small", "", t`Settings`)));
  const side = chats.filter((chat) => chat.kind === "side").slice(0, 12);
  fill(sideChats, side.map((chat) => entry(`chat/${chat.id}`, el("bdi", "", chat.title))), entry("chats/new", icon("plus"), t`New side chat`));
}

export async function showPaused() {
  const [paused, banner] = [await call("sentinel/paused"), byId("paused")];
  if (paused === banner.hasChildNodes()) return;
  fill(banner, paused && [t`Paused. Nothing runs or leaves.`, action(t`Resume`, () => call("sentinel/pause", false))]);
}

/**
 * A page's heading. On a phone the avatar in it leads to the settings.
 * @param {Child} title
 * @param {...Child} controls
 */
export function head(title, ...controls) {
  return el("header", "head", el("h1", { tabIndex: -1 }, title), controls, el("a", { className: "me", href: "#/settings", ariaLabel: t`Settings` }, avatar()));
}

/**
 * A page that scrolls under its heading.
 * @param {HTMLElement} heading
 * @param {...Child} content
 */
export const sheet = (heading, ...content) => [heading, el("div", { className: "scroll", tabIndex: 0 }, el("div", "sheet", content))];

/**
 * A page behind the avatar.
 * @param {string} title
 * @param {...Child} content
 */
export function subpage(title, ...content) {
  return sheet(el("header", "head", iconButton("back", t`Back to settings`, "settings"), el("h1", { tabIndex: -1 }, title)), content);
}
