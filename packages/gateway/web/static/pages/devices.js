// The browsers that are logged in, and the addresses at which they reach Bailey.

import { call } from "../api.js";
import { adder } from "../form.js";
import { addressForm, pairForm, turnOnNotifications } from "../forms/phone.js";
import { risky, row, rows, section } from "../parts.js";
import { addPasskey } from "../passkey.js";
import { subpage } from "../shell.js";
import { action, badge } from "../ui.js";
import { day, dotted, sentence, t, when } from "../words.js";

/** @param {Api.Device} device */
function deviceRow({ id, name, current, added, seen, passkeys }) {
  return row({
    icon: "phone", title: name, detail: dotted(current ? t`This device` : t`Last seen ${day(seen)}`, t`Added ${when(added)}`, !!passkeys?.length && t`Passkey`),
    end: risky(t`Revoke`, t`Revoke ${name}? It is logged out at once, and its passkeys stop working.`, () => call("gateway/devices.revoke", id)),
  });
}

/** @param {Api.Address} address */
function addressRow({ url, problem, worked }) {
  return row({
    title: url, detail: problem ? sentence(problem) : worked && t`It worked ${when(worked)}`,
    end: [action(t`Test`, () => call("gateway/addresses.check", url), "quiet"), risky(t`Remove`, t`Remove ${url}?`, () => call("gateway/addresses.remove", url))],
  });
}

/** @type {Page} */
export default async function () {
  const [devices, addresses] = await Promise.all([call("gateway/devices"), call("gateway/addresses")]);
  const mine = devices.find(({ current }) => current);
  return subpage(t`Devices`,
    section(t`This device`, null, rows([
      row({ icon: "key", title: t`Passkey`, detail: t`Logs you in, and confirms payments and settings`,
        end: mine?.passkeys?.includes(location.origin) ? badge(t`On`, "good") : action(t`Make a passkey`, addPasskey) }),
      row({ icon: "chat", title: t`Notifications`, detail: t`For approvals and messages`,
        end: mine?.push ? action(t`Turn off`, () => call("gateway/push.unsubscribe")) : action(t`Turn on`, turnOnNotifications) }),
    ])),
    section(t`Logged in`, adder(t`Pair your phone`, pairForm), rows(devices.map(deviceRow))),
    section(t`Addresses`, adder(t`Add`, addressForm), rows(addresses.map(addressRow), t`None. A phone needs one to reach Bailey.`)));
}
