// The files that the agent always reads, the public profile, and the skills.

import { call } from "../api.js";
import { adder, edit, field, form } from "../form.js";
import { personaForm, profileForm } from "../forms/you.js";
import { risky, row, rows, section } from "../parts.js";
import { persona, subpage } from "../shell.js";
import { badge } from "../ui.js";
import { t } from "../words.js";

const files = [
  ["SOUL.md", t`Character`, t`How it speaks and behaves`],
  ["IDENTITY.md", t`Who it is`, t`Its name, and how it sees itself`],
  ["USER.md", t`About you`, t`What it should always know`],
  ["AGENTS.md", t`House rules`, t`How you want things done`],
  ["HEARTBEAT.md", t`Checklist`, t`What it looks after by itself`],
  ["MEMORY.md", t`What it remembers`, t`Take a line out to end that fact`],
];

/**
 * @param {string} name
 * @returns {Form}
 */
const fileForm = (name) => async (done) => {
  const { text: base } = await call("store/memory.read", name);
  return form(field(name, "text", { rows: 12, value: base }), t`Save`, ({ text }) => call("store/memory.write", { name, text, base }).then(done));
};

/**
 * @param {Api.Skill} [skill]
 * @returns {Form}
 */
const skillForm = (skill) => (done) => form(field("SKILL.md", "text", { rows: 14, required: true, value: skill?.text ?? "---\nname: \ndescription: \n---\n\n" }), t`Save`,
  ({ text }) => call("store/skills.add", text).then(done), skill && skill.from !== "bailey" && risky(t`Remove`, t`Remove ${skill.name}?`, () => call("store/skills.remove", skill.name)));

/** @type {Page} */
export default async function () {
  const [profile, skills] = await Promise.all([call("store/profile.get"), call("store/skills")]);
  return subpage(t`Identity`,
    rows([
      row({ icon: "spark", title: t`Name and picture`, detail: persona.name, open: () => edit(t`Name and picture`, personaForm) }),
      row({ icon: "globe", title: t`Your public profile`, detail: profile.text || t`Not set`, open: () => edit(t`Your public profile`, profileForm) }),
    ]),
    section(t`What it always reads`, null, rows(files.map(([name, title, detail]) => row({ icon: "file", title, detail, open: () => edit(title, fileForm(name)) })))),
    section(t`Skills`, adder(t`Add a skill`, skillForm()), rows(skills.map((skill) =>
      row({ title: skill.name, detail: skill.description, end: skill.from === "agent" && badge(t`Its own`), open: () => edit(skill.name, skillForm(skill)) })))));
}
