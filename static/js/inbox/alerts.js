// Tells of arrivals: always to a screen reader, and on the desktop if the person asked for that.

import { toast } from "../toast.js";

const SETTING = "askhuman.alerts";
const button = document.getElementById("alerts");
const canAlert = "Notification" in window && isSecureContext;
const hasPush = () => !!document.getElementById("push")?.dataset.endpoint;
const isOn = () => canAlert && Notification.permission === "granted" && !!localStorage[SETTING];

export function announce(count, question) {
  const title =
    count === 1 ? "A request is waiting for you" : `${count} requests are waiting for you`;
  document.getElementById("announcer").textContent = [title, question].filter(Boolean).join(": ");
  if (!isOn() || hasPush() || document.hasFocus()) return;
  // One tag, so that a burst, or a second tab, gives one alert.
  const alert = new Notification(title, { body: question, tag: "askhuman", renotify: true });
  alert.onclick = () => window.focus();
}

button.hidden = !canAlert || hasPush();
button.ariaPressed = isOn();
button.addEventListener("click", async () => {
  const wanted = !isOn();
  if (wanted && (await Notification.requestPermission()) !== "granted") {
    toast("This browser blocks alerts from this site. Allow them in its settings.", "error");
    return;
  }
  localStorage[SETTING] = wanted ? "on" : "";
  button.ariaPressed = wanted;
  toast(wanted ? "Desktop alerts are on while this tab is open." : "Desktop alerts are off.");
});
