// Who the agent is, and what public sites may know of the owner.

import { call } from "../api.js";
import { el } from "../dom.js";
import { field, form, labelled, select, tick, tiles } from "../form.js";
import { avatar, persona, pictures } from "../shell.js";
import { t } from "../words.js";

/** @type {Form} */
export function personaForm(done) {
  const names = [t`Castle`, t`Owl`, t`Panda`, t`Octopus`, t`Turtle`, t`Whale`, t`Cat`, t`Seedling`];
  const faces = Object.fromEntries(pictures.map((_, i) => [i, [avatar(i), el("span", "unseen", names[i])]]));
  return form([tiles(t`Picture`, "picture", faces, String(persona.picture)), field(t`Name`, "name", { value: persona.name, required: true, maxLength: 30, autocomplete: "off" })],
    t`Save`, ({ name, picture }) => call("store/persona.set", { name, picture: Number(picture) }).then(done));
}

/** @type {LaterForm} */
export async function profileForm(done) {
  const profile = await call("store/profile.get");
  const zone = profile.zone || Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = Object.fromEntries([zone, ...Intl.supportedValuesOf("timeZone")].map((name) => [name, name.replaceAll("_", " ")]));
  return form([
    field(t`What any web site may know`, "text", { rows: 2, value: profile.text, maxLength: 500, placeholder: t`For example: I live in Lisbon, and read English.` },
      t`It goes along when something is looked up for you. Leave out your name and address.`),
    labelled(t`Time zone`, select("zone", zones, zone)),
    tick(t`Ask me before every look-up`, "ask", profile.always_ask),
  ], t`Save`, ({ text, zone, ask }) => call("store/profile.set", { text, zone, always_ask: Boolean(ask) }).then(done));
}
