// What the server cannot tell about a card's fields. The card works without this, too.

const UNREADABLE = {
  date: "This date is incomplete, or does not exist.",
  time: "This time is incomplete.",
  "datetime-local": "This date and time is incomplete, or does not exist.",
};

const notesOf = (input) => document.getElementById(`${input.id}-notes`);

function markUnreadable(event) {
  const input = event.target;
  if (!input.matches(".answer input") || !input.validity.badInput) return;
  event.preventDefault();
  const error = Object.assign(document.createElement("p"), { role: "alert" });
  error.className = "field-error unreadable";
  error.textContent = UNREADABLE[input.type];
  notesOf(input).querySelector(".field-error")?.remove();
  notesOf(input).append(error);
  input.setAttribute("aria-invalid", "true");
  if (input === input.form.querySelector("input:invalid")) {
    input.focus();
    input.closest(".field").scrollIntoView({ block: "center" });
  }
}

function clearUnreadable({ target }) {
  const error = target.matches(".answer input") && notesOf(target)?.querySelector(".unreadable");
  if (!error || target.validity.badInput) return;
  error.remove();
  target.removeAttribute("aria-invalid");
}

// A rejection sends no fields, so none of them may stand in its way.
function skipChecksForRejection({ target }) {
  const form = target.closest(".answer");
  if (form) form.noValidate = form.querySelector('.verdict [value="reject"]:checked') !== null;
}

function markReviewStale({ target }) {
  if (/^f\b/.test(target.name)) target.form?.querySelector(".review")?.classList.add("stale");
}

// `invalid` does not bubble.
document.addEventListener("invalid", markUnreadable, true);
document.addEventListener("input", clearUnreadable);
document.addEventListener("input", markReviewStale);
document.addEventListener("change", skipChecksForRejection);
document.addEventListener("focusin", skipChecksForRejection);
