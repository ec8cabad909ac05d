// What every page does: live times, copy buttons, menus, and looking after what was typed.

import "./forms.js";
import "./sending.js";
import * as drafts from "./drafts.js";
import { showTimes } from "./time.js";

showTimes();
setInterval(showTimes, 1000);

async function copy(button) {
  const code = button.closest(".snippet").querySelector("code");
  // Plain HTTP has no clipboard, so there the text is left selected.
  getSelection().selectAllChildren(code);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(code.textContent);
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy]");
  if (button) copy(button);
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
});

document.addEventListener("keydown", (event) => {
  const menu = event.key === "Escape" && document.querySelector(".menu[open]");
  if (!menu) return;
  event.preventDefault();
  menu.open = false;
  menu.querySelector("summary").focus();
});

// Drafts are kept in the tab, where the next person to sign in must not find them.
document.getElementById("sign-out")?.addEventListener("submit", drafts.forgetAll);

// Nor must they find push notices.
document.getElementById("sign-out")?.addEventListener("submit", () => {
  navigator.serviceWorker?.controller?.postMessage("close all");
});

// Tabs share a session. One that shows the last person's page, and their drafts, must not stay.
const PERSON = `askhuman.person:${document.documentElement.dataset.outcomeUrl}`;
if (drafts.person) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key === PERSON && newValue !== drafts.person) location.reload();
  });
  localStorage[PERSON] = drafts.person;
}
