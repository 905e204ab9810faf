// The service worker shows pushes, and keeps the app's own files so that it opens without
// a connection. It never sees a token, and keeps no call's reply and no file of the owner's.

const worker = /** @type {any} */ (self);
const ownFile = /^\/((chat|forms|pages)\/)?([\w-]+\.(js|css|svg|png))?$/;

worker.addEventListener("install", () => worker.skipWaiting());

/** @param {Request} request */
async function freshOrKept(request) {
  const [cache, response] = await Promise.all([caches.open("app"), fetch(request).catch(() => Response.error())]);
  if (!response.ok) return (await cache.match(request)) ?? response;
  cache.put(request, response.clone());
  return response;
}

worker.addEventListener("fetch", (/** @type {any} */ event) => {
  const url = new URL(event.request.url);
  if (event.request.method === "GET" && !url.search && ownFile.test(url.pathname)) event.respondWith(freshOrKept(event.request));
});

/** @type {Record<string, [english: string, chinese: string]>} */
const titles = {
  card: ["Bailey needs your approval", "Bailey 需要你的批准"],
  locked: ["Bailey is locked", "Bailey 已锁定"],
  test: ["Notifications are on", "通知已开启"],
  message: ["New message", "新消息"],
};

worker.addEventListener("push", (/** @type {any} */ event) => {
  const { kind, chat = "", text = "" } = event.data.json();
  const title = (titles[kind] ?? titles.message)[Number(navigator.language.startsWith("zh"))];
  event.waitUntil(worker.registration.showNotification(title, { body: text, tag: kind + chat, renotify: true, icon: "icon-192.png", data: chat }));
});

/** @param {string} chat */
async function show(chat) {
  const address = `/#/chat/${encodeURIComponent(chat)}`;
  const [open] = await worker.clients.matchAll({ type: "window" });
  if (!open) return worker.clients.openWindow(address);
  await open.focus();
  if (chat) await open.navigate(address);
}

worker.addEventListener("notificationclick", (/** @type {any} */ event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});
