// When something changes under a person, their next keys were meant for what stood there before.
// So keys do nothing until the person makes a deliberate move: Esc, or a click on a control.
// Tab is no such move, since it is part of filling in a form.

import { toast } from "./toast.js";
import { takesText } from "./typed.js";

const CONTROLS = "a, button, summary, label, input, textarea, select";

let isInterrupted = false;

/** Call it just before `region` changes by someone else's doing. */
export function interrupt(region) {
  const focused = document.activeElement;
  const isTypingElsewhere = takesText(focused) && !region.contains(focused);
  if (!isTypingElsewhere) isInterrupted = true;
}

function holdBack(event) {
  if (event.key === "Escape") isInterrupted = false;
  if (!isInterrupted || event.target.matches(".kept")) return;
  const isCharacter = event.key?.length === 1 && !event.ctrlKey && !event.metaKey;
  if (!isCharacter && event.key !== "Enter") return;
  event.preventDefault();
  event.stopImmediatePropagation();
  toast("The request has changed, so keys are paused. Press Esc to go on.");
}

function noteClick({ target, isTrusted }) {
  if (isTrusted && target.closest(CONTROLS)) isInterrupted = false;
}

addEventListener("keydown", holdBack, { capture: true });
addEventListener("click", noteClick, { capture: true });
