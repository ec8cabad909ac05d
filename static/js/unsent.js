// Shows a draft that was not sent, until the person sends or discards it. It is shown where it
// was typed if that is on the page, marked `data-draft`, and otherwise at the page's foot.

import * as drafts from "./drafts.js";
import { shortened } from "./toast.js";

const foot = document.getElementById("unsent");

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(label, onclick) {
  return element("button", { type: "button", className: "button", onclick }, label);
}

function heading({ isUnknown }, showsText) {
  if (isUnknown) return "Not confirmed.";
  return showsText ? "Your draft was not sent:" : "Nothing was sent.";
}

// It can be typed in, so that someone who has not looked up yet loses no words.
function keptText(name, text) {
  const kept = element("div", { className: "kept", role: "textbox", dir: "auto" }, text);
  Object.assign(kept, { ariaLabel: "Your draft", ariaMultiLine: "true" });
  kept.setAttribute("contenteditable", "plaintext-only");
  // biome-ignore lint/performance/useDomNodeTextContent: some browsers break a line with <br>
  kept.oninput = () => drafts.update(name, { text: kept.innerText });
  return kept;
}

/** `isInForm` where the text is still in its fields. `actions` go before Discard. */
export function box(name, draft, { isInForm = false, actions = [] } = {}) {
  const showsText = Boolean(draft.text) && !isInForm;
  const tone = draft.problem.isUnknown ? "warning" : "error";
  const made = element("div", { className: `notice ${tone} unsent`, role: "alert", tabIndex: -1 });
  made.append(element("strong", {}, heading(draft.problem, showsText)), " ");
  if (showsText) made.append(keptText(name, draft.text), " ");
  made.append(element("span", {}, draft.problem.detail));
  if (!isInForm && !draft.submission) {
    const discard = button(showsText ? "Discard" : "Close", () => drafts.forget(name));
    made.append(element("div", { className: "cluster" }, ...actions, discard));
  }
  made.dataset.state = stateOf(draft);
  return made;
}

/** Changes when a box must be drawn again. */
export const stateOf = (draft) => JSON.stringify([draft.problem, Boolean(draft.submission)]);

/** Bring the foot up to date. Call it when something marked `data-draft` comes or goes. */
export function show() {
  const inPlace = [...document.querySelectorAll("[data-draft]")].map((one) => one.dataset.draft);
  const wanted = new Map(
    drafts.all().filter(([name, draft]) => draft.problem && !inPlace.includes(name)),
  );
  for (const shown of [...foot.children]) {
    const draft = wanted.get(shown.dataset.name);
    if (draft && stateOf(draft) === shown.dataset.state) wanted.delete(shown.dataset.name);
    else shown.remove();
  }
  for (const [name, draft] of wanted) {
    const made = box(name, draft);
    made.dataset.name = name;
    made.prepend(element("a", { href: draft.href, dir: "auto" }, shortened(draft.title)), " ");
    foot.append(made);
  }
}

document.addEventListener("drafts:changed", show);
// By then every script has run, and has claimed the drafts that it shows itself.
document.addEventListener("DOMContentLoaded", show);
