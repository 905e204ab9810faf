// The menu behind the avatar.

import { call, dropLogin } from "../api.js";
import { el } from "../dom.js";
import { edit, select } from "../form.js";
import { personaForm } from "../forms/you.js";
import { row, rows, section } from "../parts.js";
import { avatar, head, persona, sheet } from "../shell.js";
import { action, button } from "../ui.js";
import { language, t } from "../words.js";

/**
 * A choice that this browser keeps.
 * @param {string} title
 * @param {string} key
 * @param {Record<string, string>} options
 * @param {string} usual
 */
function preference(title, key, options, usual) {
  const choice = Object.assign(select(key, options, localStorage.getItem(key) ?? usual), { ariaLabel: title });
  choice.onchange = () => {
    localStorage.setItem(key, choice.value);
    location.reload();
  };
  return row({ title, end: choice });
}

/** @type {Page} */
export default async function () {
  const paused = await call("sentinel/paused");
  return sheet(head(t`Settings`),
    el("div", "profile", avatar(), el("h2", "", el("bdi", "", persona.name)), button(t`Edit`, () => edit(t`Name and picture`, personaForm), "quiet"),
      action(paused ? t`Resume` : t`Pause`, () => call("sentinel/pause", !paused), "pause")),
    section(t`Your agent`, null, rows([
      row({ icon: "person", title: t`Identity`, detail: t`Its character, your profile, its skills`, open: "identity" }),
      row({ icon: "memory", title: t`Memory`, detail: t`What it knows, and forgetting`, open: "memory" }),
      row({ icon: "activity", title: t`Activity`, detail: t`What it did, and what is upcoming`, open: "activity" }),
      row({ icon: "clock", title: t`Schedules`, detail: t`Reminders, routines and quiet hours`, open: "schedules" }),
      row({ icon: "globe", title: t`Browser`, detail: t`Watch an errand, or take over`, open: "browser" }),
    ])),
    section(t`What it may do`, null, rows([
      row({ icon: "shield", title: t`Permissions`, detail: t`What it may do without asking`, open: "permissions" }),
      row({ icon: "plug", title: t`Connections`, detail: t`Model, mail, calendar and messengers`, open: "connections" }),
      row({ icon: "money", title: t`Money`, detail: t`Budgets and spending`, open: "money" }),
    ])),
    section(t`Your machine`, null, rows([
      row({ icon: "phone", title: t`Devices`, detail: t`Phones, passkeys and notifications`, open: "devices" }),
      row({ icon: "appliance", title: t`Appliance`, detail: t`Health, updates and backups`, open: "appliance" }),
    ])),
    section(t`This browser`, button(t`Log out`, () => call("gateway/logout").then(dropLogin), "quiet logout"), rows([
      preference(t`Language`, "bailey-language", { en: "English", zh: "中文" }, language),
      preference(t`Appearance`, "bailey-theme", { "": t`Automatic`, light: t`Light`, dark: t`Dark` }, ""),
    ])));
}
