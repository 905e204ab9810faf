// The service worker shows pushes, and keeps the empty page so that the app opens, and says what
// is wrong, while Bailey is locked or out of reach. It keeps nothing else.

const worker = /** @type {any} */ (self);

async function page() {
  const [cache, response] = await Promise.all([caches.open("app"), fetch("/").catch(() => Response.error())]);
  if (!response.ok) return (await cache.match("/")) ?? response;
  await cache.put("/", response.clone());
  return response;
}

worker.addEventListener("install", (/** @type {any} */ event) => event.waitUntil(page().then(() => worker.skipWaiting())));
worker.addEventListener("fetch", (/** @type {any} */ event) => {
  if (event.request.mode === "navigate" && new URL(event.request.url).pathname === "/") event.respondWith(page());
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
