// Decides what the page shows: the login, the choice of a model, or the chat.

import { call, hasCode, loggedIn, logIn, logOut, session } from "./api.js";
import { followCards, pollCards } from "./cards.js";
import { followChat } from "./chat.js";
import { attempt, byId } from "./dom.js";
import { repeat } from "./live.js";
import { editModel } from "./model.js";

const pause = byId("pause", HTMLInputElement);
let following = new AbortController();
let view = "";

/** @param {"login" | "model" | "chat"} next */
function show(next) {
  view = next;
  for (const id of ["login", "model", "chat"]) byId(id).hidden = id !== view;
  byId("controls").hidden = byId("cards").hidden = view === "login";
  if (view !== "login") byId(view === "chat" ? "text" : "model-title").focus();
}

/** @param {boolean} asked whether to show the form even if a model is set */
async function showModel(asked) {
  const model = await call("model/get", {}).catch((error) => {
    if (!hasCode(error, "no-model")) throw error;
    return undefined;
  });
  if (model && !asked) return show("chat");
  editModel(model, () => show("chat"));
  show("model");
}

/** @param {boolean} paused */
function showPaused(paused) {
  pause.checked = paused;
  byId("paused").hidden = !paused;
}

// A browser allows six connections to a server, so a hidden tab holds none open.
function follow() {
  following.abort();
  if (!loggedIn()) return;
  following = new AbortController();
  const { signal } = following;
  if (document.hidden) return pollCards(signal);
  followCards(signal);
  followChat(signal);
  repeat(signal, 3000, async () => {
    showPaused(await call("sentinel/paused", {}));
    if (view === "" || view === "login") await showModel(false);
  });
}

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("login");
  if (code) {
    history.replaceState(null, "", location.pathname);
    await attempt(byId("login-error"), () => logIn(code));
  }
  if (!loggedIn()) show("login");
  follow();
}

pause.addEventListener("click", (event) => {
  const wanted = pause.checked;
  event.preventDefault(); // the switch moves only once Sentinel has agreed
  attempt(byId("trouble"), () => call("sentinel/pause", wanted).then(() => showPaused(wanted)));
});
byId("open-model").addEventListener("click", () => attempt(byId("trouble"), () => showModel(true)));
byId("logout").addEventListener("click", () => attempt(byId("trouble"), logOut));
session.addEventListener("logout", () => location.reload()); // leaves nothing private on the page
document.addEventListener("visibilitychange", follow);
addEventListener("online", follow);
addEventListener("hashchange", start);
start();
