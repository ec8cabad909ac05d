// Shows push notices, and opens what is tapped. It handles no fetches and stores nothing.

const at = (path) => new URL(path, self.registration.scope).href;
const windows = () => self.clients.matchAll({ type: "window" });

// One job at a time: Chromium forgets a notice if the list is read while it is being shown.
let lastJob = Promise.resolve();

function inTurn(job) {
  lastJob = lastJob.then(job, job);
  return lastJob;
}

const listed = (filter) => inTurn(() => self.registration.getNotifications(filter));

async function close(filter) {
  for (const notice of await listed(filter)) notice.close();
}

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
    return close({ tag: message.tag });
  }
  await inTurn(() => show(message));
  if (!message.ended) await closeEnded(message.tag);
}

/** Safari is sent nothing when a request ends, so its notices are cleared here. */
async function closeEnded(sparedTag) {
  const shown = await listed();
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
self.addEventListener("message", (event) => {
  event.waitUntil(event.data === "close all" ? close() : closeEnded());
});
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(visit(at(event.notification.data?.path ?? "")));
});
