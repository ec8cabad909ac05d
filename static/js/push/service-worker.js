// Shows push notices, and opens what is tapped. It handles no fetches and stores nothing.

const at = (path) => new URL(path, self.registration.scope).href;
const windows = () => self.clients.matchAll({ type: "window" });

function show({ title, body, tag, path, urgent, ended }) {
  return self.registration.showNotification(title, {
    body,
    tag,
    data: { path, ended },
    icon: at("static/app/icon-192.png"),
    badge: at("static/app/badge-96.png"),
    silent: !!ended,
    renotify: !ended,
    requireInteraction: !!urgent && !ended,
  });
}

async function receive(message) {
  // Browsers punish a push that shows nothing, unless the site is in front of the person.
  if (message.ended && (await windows()).some((one) => one.focused)) {
    const { tag } = message;
    for (const notice of await self.registration.getNotifications({ tag })) notice.close();
    return;
  }
  await show(message);
  if (!message.ended) await closeEnded(message.tag);
}

/** Safari is sent nothing when a request ends, so its notices are cleared here. */
async function closeEnded(sparedTag) {
  const shown = await self.registration.getNotifications();
  const notices = shown.filter(({ tag, data }) => data?.path && tag !== sparedTag).slice(0, 100);
  if (!notices.length) return;
  const query = new URLSearchParams(notices.map(({ tag }) => ["id", tag]));
  const options = { redirect: "manual", signal: AbortSignal.timeout(5000) };
  const reply = await fetch(at(`account/devices/waiting?${query}`), options).catch(() => null);
  if (!reply?.ok) return;
  const { ids } = await reply.json();
  for (const notice of notices) if (!ids.includes(notice.tag)) notice.close();
}

/** A window that shows anything but the list is left alone, since someone may be typing there. */
async function visit(url) {
  const all = await windows();
  const there = all.find((one) => one.url === url);
  if (there) return there.focus();
  const idle = all.find((one) => one.url === at(""));
  if (!idle) return self.clients.openWindow(url);
  return Promise.all([idle.focus(), idle.navigate(url)]);
}

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));
self.addEventListener("push", (event) => event.waitUntil(receive(event.data.json())));
self.addEventListener("message", (event) => event.waitUntil(closeEnded()));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(visit(at(event.notification.data?.path ?? "")));
});
