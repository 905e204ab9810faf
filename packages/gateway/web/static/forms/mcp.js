// MCP servers, and the approval of their tools.

import { call } from "../api.js";
import { el } from "../dom.js";
import { edit, field, form, labelled, needed, secret, select, withScheme } from "../form.js";
import { closeDialogs, fold, verbatim } from "../parts.js";
import { hint, refresh } from "../ui.js";
import { t } from "../words.js";

/** @type {Form} */
export function mcpForm() {
  return form([
    field(t`Name`, "name", { ...needed, pattern: "[a-z0-9._\\-]+" }), field(t`Address`, "url", { ...needed, inputMode: "url" }),
    field(t`Token, if it needs one`, "password", secret), field(t`What it is for`, "about"),
  ], t`Test and connect`, async ({ name, url, password, about }) => {
    await call("mcp/connect", { name, hosts: [withScheme(url)], password, setting: { name, about, url: withScheme(url) } });
    closeDialogs();
    refresh();
    await chooseTools(name);
  });
}

/**
 * Shows what a server offers now. A tool that is new or has changed starts as withheld.
 * @param {string} name
 */
export function chooseTools(name) {
  return edit(t`Tools of ${name}`, async (done) => {
    const server = (await call("mcp/servers")).find((server) => server.name === name);
    const offered = server?.command ? await call("store/mcp.inspect", server) : await call("mcp/inspect", name);
    const uses = { "": t`Withheld`, changes: t`Allowed, and may change things`, reads: t`Allowed, and only reads` };
    const choices = offered.map((tool, i) => {
      const approved = server?.tools?.find((old) => old.name === tool.name && old.description === tool.description && old.schema === tool.schema);
      return el("div", "stack", labelled(tool.name, select(String(i), uses, approved ? (approved.reads ? "reads" : "changes") : ""), tool.description), fold(t`Details`, verbatim(tool.schema)));
    });
    return form([hint(t`The descriptions are the server's own words.`), choices], t`Save`, (chosen) =>
      call("mcp/approve", { server: name, tools: offered.flatMap((tool, i) => (chosen[i] ? [{ ...tool, reads: chosen[i] === "reads" }] : [])) }).then(done));
  });
}
