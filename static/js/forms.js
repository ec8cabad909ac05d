// Guards every plain form: it is posted once, and what was typed outlasts an error page.

import * as drafts from "./drafts.js";
import { describe } from "./typed.js";
import { box } from "./unsent.js";

// Then it may be sent again, as after the browser's Stop. The server ignores a repeat.
const BUSY_MS = 10_000;

let sawFirstClick = false;

// The second click of a double click may land on the next page, or on the next request.
function ignoreSecondClick(event) {
  if (event.detail === 1) sawFirstClick = true;
  const control = event.target.closest("a, button, summary");
  if (event.detail < 2 || !control) return;
  const actsOnce = control.matches("button:not(.add, [data-copy])");
  if (sawFirstClick && !actsOnce) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function postOnce(event) {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => form.removeAttribute("aria-busy"), BUSY_MS);
  const text = describe(form);
  if (drafts.person && text) drafts.passOn({ title: document.title, href: location.href, text });
}

// Only an error page and the sign-in page belong to nobody.
function keepIfRefused({ owner, draft }) {
  if (drafts.person) return;
  const error = document.querySelector("[data-error]");
  const isUnknown = error?.dataset.error === "500";
  const detail = error?.textContent ?? "You had been signed out.";
  const kept = { ...draft, problem: { detail, isUnknown } };
  drafts.keepFor(owner, `form:${draft.href}`, kept);
  if (!error) return;
  const shown = box("form", { ...kept, problem: { detail: "", isUnknown } });
  shown.querySelector(".cluster").remove();
  error.after(shown);
}

addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("submit", postOnce); // on the window, so after the scripts that send for themselves
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of document.forms) form.removeAttribute("aria-busy");
});

const passedOn = drafts.takePassedOn();
if (passedOn) keepIfRefused(passedOn);
