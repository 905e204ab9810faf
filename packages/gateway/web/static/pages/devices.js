// The browsers that are logged in, and the addresses at which they reach Bailey.

import { call } from "../api.js";
import { adder } from "../form.js";
import { addressForm, pairForm, turnOffNotifications, turnOnNotifications } from "../forms/phone.js";
import { risky, row, rows, section } from "../parts.js";
import { addPasskey } from "../passkey.js";
import { subpage } from "../shell.js";
import { action, badge, buttons, dialog, hint } from "../ui.js";
import { day, dotted, sentence, t, when } from "../words.js";

/** @param {Api.Device} device */
function deviceRow({ id, name, current, added, seen }) {
  return row({
    icon: "phone", title: name, detail: dotted(current ? t`This device` : t`Last seen: ${day(seen)}`, t`Added: ${day(added)}`),
    end: risky(t`Revoke`, t`Revoke ${name}? It is logged out at once, and its passkeys stop working.`, () => call("gateway/devices.revoke", id)),
  });
}

/** @param {Api.AppAddress} address */
function addressRow({ url, problem, worked }) {
  const detail = problem ? sentence(problem) : worked && t`Last worked: ${when(worked)}`;
  const open = () => dialog(url, (close) => [hint(detail),
    buttons(risky(t`Remove`, t`Remove ${url}?`, () => call("gateway/addresses.remove", url)), action(t`Test`, () => call("gateway/addresses.check", url).then(close)))]);
  return row({ icon: "globe", title: url, detail, open });
}

/** @type {Page} */
export default async function () {
  const [devices, addresses] = await Promise.all([call("gateway/devices"), call("gateway/addresses")]);
  const mine = devices.find(({ current }) => current);
  return subpage(t`Devices`,
    section(t`This device`, null, rows([
      row({ icon: "key", title: t`Passkey`, detail: t`Logs you in, and confirms payments and settings`,
        end: mine?.passkeys?.includes(location.origin) ? badge(t`On`, "good") : action(t`Add`, addPasskey) }),
      row({ icon: "chat", title: t`Notifications`, detail: t`For approvals and messages`,
        end: mine?.push ? action(t`Turn off`, turnOffNotifications) : action(t`Turn on`, turnOnNotifications) }),
    ])),
    section(t`Logged in`, adder(t`Pair your phone`, pairForm), rows(devices.map(deviceRow))),
    section(t`Addresses`, adder(t`Add`, addressForm), rows(addresses.map(addressRow), t`None. A phone needs one to reach Bailey.`)));
}
