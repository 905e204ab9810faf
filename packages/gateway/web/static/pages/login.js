// What a browser without a login sees.

import { el } from "../dom.js";
import { logInByPasskey } from "../passkey.js";
import { avatar, sheet } from "../shell.js";
import { button, errorPlace, hint, refresh } from "../ui.js";
import { t } from "../words.js";

/** @type {Page} */
export default async function () {
  return sheet(el("header", ""), el("div", "empty", avatar(0), el("h1", { tabIndex: -1 }, t`Welcome to Bailey`),
    button(t`Log in with a passkey`, () => logInByPasskey().then(refresh), "primary"), errorPlace(),
    hint(t`New here? On a phone, scan the code that a logged-in device shows under Settings, Devices. On the computer where you installed Bailey, run:`), el("pre", "", "bailey open")));
}
