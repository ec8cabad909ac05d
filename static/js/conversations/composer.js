// A chat's message box. Each message leaves the box at once, and they are sent one after another.
// Fires `chat:written` on the document for each.

import * as drafts from "../drafts.js";
import * as sending from "../sending.js";
import { accepted, Refused } from "../server.js";
import * as unsent from "../unsent.js";

const byId = (id) => document.getElementById(id);
const [composer, message, outbox] = ["composer", "message", "outbox"].map(byId);
const about = { title: document.title.replace(/ · AskHuman$/, ""), href: location.href };
const boxDraft = `message:${message?.form.action}`;
// The messages that have yet to be sent, oldest first.
const queue = [];

export const isInUse = () => Boolean(message?.value || composer?.contains(document.activeElement));

export function setOpen(isOpen) {
  if (composer) composer.open = isOpen || message.value !== "";
}

function setText(text) {
  message.value = text;
  if (text) drafts.update(boxDraft, { text });
  else drafts.forget(boxDraft);
}

function showError(form, text) {
  Object.assign(form.querySelector("[role=alert]"), { textContent: text, hidden: !text });
}

function showFailure(form, { isUnknown, detail }) {
  showError(form, `${isUnknown ? "Not confirmed." : "Nothing was sent."} ${detail}`);
}

async function post(form, name, text, key) {
  const body = new URLSearchParams(new FormData(form));
  body.set("text", text);
  body.set("key", key);
  accepted(await sending.send(name, form.action, body));
  drafts.forget(name);
}

function newRow() {
  return outbox.appendChild(unsent.element("div", { className: "said by-person" }));
}

function enqueue(text, key = sending.newKey(), row = newRow()) {
  const name = `message:${key}`;
  const words = unsent.element("p", { className: "words", dir: "auto" }, text);
  row.dataset.draft = name;
  row.replaceChildren(
    unsent.element("div", { className: "bubble" }, words),
    unsent.element("p", { className: "byline", role: "status" }, "Sending…"),
  );
  // What another page will say of it, if this one never gets to it.
  const problem = { detail: "You left the conversation before its turn came." };
  drafts.update(name, { ...about, text, problem });
  document.dispatchEvent(new Event("chat:written"));
  if (queue.push({ name, key, text, row }) === 1) sendQueued();
}

async function sendQueued() {
  while (queue.length) {
    const [{ name, key, text, row }] = queue;
    try {
      await post(message.form, name, text, key);
      row.remove();
      queue.shift();
    } catch (error) {
      giveBack(queue.splice(0), error);
    }
  }
}

/** None may overtake a message that failed, so those behind it are not sent either. */
function giveBack(failed, error) {
  if (failed.length === 1 && !message.value && error instanceof Refused) {
    const [{ name, text, row }] = failed;
    drafts.forget(name);
    row.remove();
    setText(text);
    setOpen(true);
    return showFailure(message.form, sending.problemOf(error));
  }
  failed.forEach(({ name, key, row }, index) => {
    const behind = { detail: "It was waiting behind a message that failed." };
    drafts.update(name, { problem: index ? behind : sending.problemOf(error) });
    // Under the same key, so that one which did arrive is not said twice.
    const again = unsent.button("Send again", () => enqueue(drafts.read(name).text, key, row));
    row.replaceChildren(unsent.box(name, drafts.read(name), { actions: [again] }));
  });
}

function drawOutbox() {
  for (const row of [...outbox.children]) {
    const draft = drafts.read(row.dataset.draft);
    const byline = row.querySelector(".byline");
    if (!draft) row.remove();
    else if (byline && draft.problem?.isUnknown) byline.textContent = draft.problem.detail;
  }
}

async function end(form) {
  if (form.ariaBusy) return;
  const [name, text] = [`end:${form.action}`, form.elements.text.value];
  form.ariaBusy = "true";
  form.dataset.draft = name;
  drafts.update(name, { ...about, title: `End ${about.title}`, text });
  try {
    await post(form, name, text, sending.newKey());
    form.reset();
    showError(form, "");
    byId("end").open = false;
  } catch (error) {
    drafts.forget(name);
    byId("end").open = true;
    showFailure(form, sending.problemOf(error));
  }
  form.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-chat-form]")) return;
  event.preventDefault();
  if (form !== message?.form) return end(form);
  if (!message.value.trim()) return;
  showError(form, "");
  enqueue(message.value);
  setText("");
});

if (message) {
  message.value ||= drafts.read(boxDraft)?.text ?? "";
  setOpen(composer.open);
  document.addEventListener("drafts:changed", drawOutbox);
  message.addEventListener("input", () => drafts.update(boxDraft, { text: message.value }));
  message.addEventListener("keydown", (event) => {
    // A touch keyboard has no Shift+Enter, so there Enter makes a new line.
    const isNewLine = event.shiftKey || matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || isNewLine || event.isComposing) return;
    event.preventDefault();
    if (message.value.trim()) message.form.requestSubmit();
  });
}
