// Turns push notices on for this browser, and keeps the browser and the server agreed about that.

import { accepted, call, complain, Refused } from "../server.js";
import { toast } from "../toast.js";

const form = document.getElementById("push");
const isOffer = "offer" in form.dataset;
const HIDDEN = `askhuman.push-offer-hidden:${document.documentElement.dataset.person}`;
const canPush = "serviceWorker" in navigator && "PushManager" in window && "Notification" in window;

function state() {
  if (!isSecureContext) return "insecure";
  // Only iOS has `standalone` and no push, which it gives to apps on the Home Screen alone.
  if (!canPush) return navigator.standalone === false ? "ios" : "unsupported";
  if (Notification.permission === "denied") return "blocked";
  return form.dataset.endpoint && Notification.permission === "granted" ? "on" : "off";
}

function show() {
  const part = form.querySelector(`[data-when="${state()}"]`);
  for (const one of form.querySelectorAll("[data-when]")) one.hidden = one !== part;
  form.hidden = !part || (isOffer && !!localStorage[HIDDEN]);
}

async function worker() {
  await navigator.serviceWorker.register(form.dataset.worker);
  return navigator.serviceWorker.ready;
}

/** A new one, since the server may have dropped the old one as dead, or it may be another's. */
async function subscribe() {
  const { pushManager } = await worker();
  await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager
    .subscribe({ userVisibleOnly: true, applicationServerKey: form.dataset.key })
    .catch(() => {
      throw new Refused(
        "This browser could not reach its push service. Private windows and some browsers have none.",
      );
    });
  const { endpoint, keys } = subscription.toJSON();
  const body = new URLSearchParams([
    ...new FormData(form),
    ...Object.entries({ endpoint, ...keys }),
  ]);
  accepted(await call(form.action, { method: "POST", body }));
  form.dataset.endpoint = endpoint;
}

async function turnOn() {
  // First, since Safari asks only straight after a tap.
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Refused(
      "Notifications were not allowed. Allow them in this browser's site settings.",
    );
  }
  await subscribe();
  localStorage.removeItem(HIDDEN);
  if (isOffer) toast("Notifications are on for this device.");
  else location.reload();
}

/** Browsers replace a subscription, or lose one, without telling the server. */
async function keepCurrent() {
  const registration = await worker();
  registration.active.postMessage("close ended");
  const subscription = await registration.pushManager.getSubscription();
  if (subscription?.endpoint !== form.dataset.endpoint) await subscribe();
}

document.getElementById("push-on").addEventListener("click", async ({ currentTarget: button }) => {
  button.disabled = true;
  await turnOn().catch(complain);
  button.disabled = false;
  show();
});

document.getElementById("push-hide")?.addEventListener("click", () => {
  localStorage[HIDDEN] = "yes";
  show();
  toast("You can turn notifications on later, under your account.");
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && state() === "on") {
    navigator.serviceWorker.controller?.postMessage("close ended");
  }
});

show();
if (state() === "on") {
  keepCurrent().catch(() => {
    form.dataset.endpoint = "";
    show();
  });
}
