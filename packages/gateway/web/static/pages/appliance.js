// The machine's health, its version, and its switches.

import { call } from "../api.js";
import { el } from "../dom.js";
import { fold, meter, panel, risky, row, rows, section, verbatim } from "../parts.js";
import { subpage } from "../shell.js";
import { action, badge, button, buttons, dialog } from "../ui.js";
import { clock, day, dotted, sentence, size, source, t, when } from "../words.js";

/** @param {Api.Machine} machine */
function troubles({ labeller, disk }) {
  return [labeller && t`Private data cannot be tracked, so Bailey asks about everything: ${sentence(labeller)}`,
    disk?.some(({ used, total }) => used > 0.9 * total) && t`Storage is nearly full. Delete some files in the Library.`].filter(Boolean);
}

async function showLog() {
  const lines = await call("supervisor/logs", "");
  return dialog(t`Technical log`, () => verbatim(lines.map(({ time, service, text }) => `${clock(time)} ${service}: ${text}`).join("\n") || t`None.`), "wide");
}

/** @type {Page} */
export default async function () {
  const [machine, paused] = await Promise.all([call("supervisor/status"), call("sentinel/paused")]);
  const problems = troubles(machine);
  const space = (/** @type {string} */ label, /** @type {Api.Space} */ { used, total }) => meter(label, used, total, t`${size(used)} of ${size(total)}`);
  return subpage(t`Appliance`,
    rows([
      row({ icon: "appliance", title: problems.length ? t`Needs a look` : t`All is well`, end: badge(paused ? t`Paused` : t`Running`, paused ? "" : "good"),
        detail: problems.join(" ") || t`Running since ${when(new Date(Date.now() - machine.uptime * 1000).toISOString())}` }),
      row({ icon: "stop", title: t`Pause`, detail: t`Stops everything that your agent is doing`, end: action(paused ? t`Resume` : t`Pause`, () => call("sentinel/pause", !paused)) }),
    ]),
    section(t`Room`, null, panel(space(t`Working memory`, machine.memory), machine.disk?.map((area, i) => space(i ? source(area.name) : t`Disk`, area)))),
    section(t`Updates and backups`, null, rows([
      row({ title: dotted(t`Version ${machine.version}`, machine.released && day(machine.released)), detail: t`An update needs your own key. Run “bailey update” on your computer.` }),
      row({ title: t`Backups`, detail: t`Keep a copy somewhere else`, open: "backups" }),
    ])),
    section(t`Advanced`, null, panel(
      fold(t`Services`, el("dl", "", machine.services?.map(({ name, running, memory }) => [el("dt", "", name), el("dd", "", running ? size(memory) : t`Not running`)]))),
      buttons(button(t`Technical log`, showLog, "quiet"),
        risky(t`Restart`, t`Bailey then stays locked until you run “bailey unlock” on your computer.`, () => call("supervisor/reboot")),
        risky(t`Shut down`, t`Bailey stays off until you start it from your computer.`, () => call("supervisor/poweroff"))))));
}
