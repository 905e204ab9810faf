// Ways for a phone to reach Bailey: an address, a pairing code, the messengers, notifications.

import { call } from "../api.js";
import { el, fill } from "../dom.js";
import { exact, field, form, needed, secret, tiles, withScheme } from "../form.js";
import { awaitWhileShown } from "../live.js";
import { facts, fold, verbatim } from "../parts.js";
import { hint } from "../ui.js";
import { clock, sentence, t } from "../words.js";

/**
 * A code to scan, which waits until it was used.
 * @param {Api.Pairing} pairing
 * @param {() => Promise<unknown>} used
 * @param {() => unknown} done
 * @param {...Child} more
 */
function code(pairing, used, done, ...more) {
  const self = el("div", "stack", more, el("img", { className: "qr", src: `data:image/png;base64,${pairing.qr}`, alt: t`QR code` }),
    hint(t`Scan this with your phone's camera. It works once, until ${clock(pairing.expires)}. Show it to nobody else.`), fold(t`Show the link`, verbatim(pairing.url)));
  awaitWhileShown(self, used, done);
  return self;
}

/** @type {Form} */
export function addressForm(done) {
  const here = location.protocol === "https:" ? `https+insecure://${location.host}` : `http://127.0.0.1:${location.port}`;
  /** @type {Record<string, string>} */
  const helps = {
    tailscale: t`Install Tailscale on your computer and your phone. On the computer run “tailscale serve --bg ${here}”, and copy the address that it prints.`,
    proxy: t`Point your proxy at this app's address, and have it pass on the Host header.`,
    acme: t`The name must lead to the appliance's port 443 from the internet. Bailey gets its certificate from Let's Encrypt, whose terms you accept.`,
  };
  const help = el("p", "note", helps.tailscale);
  const ways = { tailscale: ["Tailscale", el("small", "", t`Easiest at home`)], proxy: [t`Proxy`, el("small", "", t`You run one`)], acme: [t`Public name`, el("small", "", t`For a server`)] };
  return form([tiles(t`How your phone reaches Bailey`, "way", ways, "tailscale", (way) => fill(help, helps[way])), help, field(t`Address`, "url", { ...needed, inputMode: "url", placeholder: "https://" })],
    t`Test and save`, ({ way, url }) => call("gateway/addresses.add", { url: withScheme(url), acme: way === "acme" ? "https://acme-v02.api.letsencrypt.org/directory" : "" }).then(done));
}

/**
 * Asks for an address if there is none, and then shows the code.
 * @type {LaterForm}
 */
export async function pairForm(done) {
  const [addresses, before] = await Promise.all([call("gateway/addresses"), call("gateway/devices")]);
  const address = addresses.find(({ problem }) => !problem) ?? addresses.at(-1);
  if (!address) {
    /** @type {HTMLElement} */
    const place = el("div", "", await addressForm(async () => fill(place, await pairForm(done))));
    return place;
  }
  const paired = async () => (await call("gateway/devices")).some(({ id }) => !before.some((old) => old.id === id));
  return code(await call("gateway/devices.pair", address.url), paired, done, address.problem && el("p", "note", sentence(address.problem)));
}

/**
 * @param {"telegram" | "whatsapp"} kind
 * @param {() => unknown} done
 */
export async function messengerCode(kind, done) {
  const pairing = await call(kind === "telegram" ? "telegram/pair" : "whatsapp/pair");
  const paired = () => call(kind === "telegram" ? "telegram/status" : "whatsapp/status").then((now) => now.paired && !now.pairing);
  const [address] = await call("gateway/addresses");
  return code(pairing, paired, done, pairing.verify_token && [hint(t`First enter these at Meta, as the webhook for messages. The address must be public.`),
    facts([t`Address`, `${address?.url ?? location.origin}/hooks/whatsapp`], [t`Verify token`, pairing.verify_token])]);
}

/**
 * @param {"telegram" | "whatsapp"} kind
 * @returns {Form}
 */
export const messengerForm = (kind) => (done) => {
  const telegram = kind === "telegram";
  /** @type {HTMLElement} */
  const place = el("div", "", form([
    el("p", "note", telegram ? t`Write /newbot to @BotFather in Telegram, and copy the token that it gives you.` : t`Copy these from your app at developers.facebook.com, under WhatsApp.`,
      " ", t`The service can read what you and your agent write there.`),
    field(t`Token`, "password", { ...secret, required: true }),
    !telegram && [field(t`Phone number ID`, "phone_id", needed), field(t`App secret`, "app_secret", { ...secret, required: true }),
      field(t`Template for reaching you after 24 hours`, "template", { ...exact, placeholder: "NAME:LANGUAGE" })],
  ], t`Test and connect`, async ({ password, ...setting }) => {
    await call(telegram ? "telegram/connect" : "whatsapp/connect", { name: "owner", hosts: [telegram ? "api.telegram.org" : "graph.facebook.com"], password, setting });
    fill(place, await messengerCode(kind, done));
  }));
  return place;
};

export async function turnOnNotifications() {
  if (!("PushManager" in window)) throw new Error(t`This browser has no notifications here. On an iPhone, first add the app to the Home Screen from the Share menu.`);
  if ((await Notification.requestPermission()) !== "granted") throw new Error(t`Notifications are blocked. Allow them in your browser's settings for this site.`);
  const { pushManager } = await navigator.serviceWorker.ready;
  await (await pushManager.getSubscription())?.unsubscribe(); // it may be for another appliance's key
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: await call("push/key") });
  await call("gateway/push.subscribe", subscription.toJSON());
}

export async function turnOffNotifications() {
  await call("gateway/push.unsubscribe");
  await (await (await navigator.serviceWorker.ready).pushManager.getSubscription())?.unsubscribe();
}
