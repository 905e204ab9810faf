// The first run. Each step tries its setting, and can be left for later.

import { call, currentModel } from "../api.js";
import { el } from "../dom.js";
import { mailForm } from "../forms/accounts.js";
import { modelForm, searchForm } from "../forms/model.js";
import { pairForm, turnOnNotifications } from "../forms/phone.js";
import { personaForm, profileForm } from "../forms/you.js";
import { icon } from "../icons.js";
import { addPasskey } from "../passkey.js";
import { sheet } from "../shell.js";
import { button, buttons, errorPlace, go, hint, iconButton, pageLink } from "../ui.js";
import { t } from "../words.js";

/**
 * @param {import("../icons.js").Icon} name
 * @param {string} label
 * @param {() => Promise<unknown>} work
 * @returns {Form}
 */
const oneButton = (name, label, work) => (done) => el("div", "empty", icon(name), errorPlace(), button(label, () => work().then(done), "primary"));

const passkey = { title: t`Make a passkey`, text: t`Your fingerprint, face or PIN then logs you in, and confirms payments and lasting approvals.`, form: oneButton("key", t`Make a passkey`, addPasskey) };

/** @type {Record<string, {title: string, text: string, form: Form}>} */
const steps = {
  name: { title: t`Meet your agent`, text: t`It lives on your own machine, and works only for you. Give it a name and a face.`, form: personaForm },
  passkey,
  model: { title: t`Choose a model`, text: t`Your agent thinks with a language model, at a provider or on your own computer.`, form: modelForm },
  search: { title: t`Choose a search service`, text: t`With one, your agent can look things up on the web.`, form: searchForm },
  profile: { title: t`Your public profile`, text: t`So that “the weather” means your weather.`, form: profileForm },
  phone: { title: t`Pair your phone`, text: t`Chat and approve from anywhere.`, form: pairForm },
  mail: { title: t`Connect your mail`, text: t`Your agent can then sort it, find things in it and draft replies.`, form: mailForm },
};

/** A new device of an appliance that is set up already. */
const deviceSteps = {
  device: passkey,
  notify: { title: t`Turn on notifications`, text: t`Hear of approvals and messages when the app is closed.`, form: oneButton("chat", t`Turn on notifications`, turnOnNotifications) },
};

/** @type {Page} */
export default async function ({ args: [wanted] }) {
  /** @type {typeof steps} */
  const all = wanted in deviceSteps ? deviceSteps : steps;
  const names = Object.keys(all);
  const at = Math.max(0, names.indexOf(wanted));
  const { title, text, form } = all[names[at]];
  const next = names[at + 1] ? `welcome/${names[at + 1]}` : "chat";
  const made = all[names[at]] === passkey && (await call("gateway/devices")).some(({ current, passkeys }) => current && passkeys?.includes(location.origin));
  const needed = wanted === "model" && !(await currentModel());
  return sheet(
    el("header", "head", at > 0 && iconButton("back", t`Back`, `welcome/${names[at - 1]}`),
      el("progress", { max: names.length, value: at + 1, ariaLabel: t`Step ${at + 1} of ${names.length}` }), !needed && pageLink(t`Skip`, next, "quiet skip")),
    el("h1", { tabIndex: -1 }, title), hint(text),
    made ? [el("p", "note", t`This device has a passkey.`), buttons(pageLink(t`Continue`, next, "primary"))] : await form(() => go(next)));
}
