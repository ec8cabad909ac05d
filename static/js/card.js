// Sends a card's forms without leaving the page, and keeps the card current. It works without
// this, too. Fires `card:done` on the document once an answer is recorded.

import { interrupt } from "./attention.js";
import * as drafts from "./drafts.js";
import { touch } from "./passkeys.js";
import * as sending from "./sending.js";
import { accepted, call, parse, Refused } from "./server.js";
import * as typed from "./typed.js";
import * as unsent from "./unsent.js";

const POLL_MS = 10_000;
const HEADERS = { "X-Requested-With": "card" };
const ATTENTION =
  ".unsent, [autofocus], [aria-invalid], fieldset:has(> .field-error, > .notes > .field-error) input:not([type=hidden]), .review";
const FIRST = ".receipt, .counted, .answer :is(input:not([type=hidden]), textarea, select)";
const GONE = "You can no longer answer this request.";

const currentCard = () => document.getElementById("card");
const idOf = (card) => card.dataset.request;
const cardOf = (id) => (currentCard()?.dataset.request === id ? currentCard() : null);
const hasForm = (card) => card.querySelector(".answer") !== null;
const isFinal = (op) => ["send", "dismiss", "send-back"].includes(op);
const cardIn = (reply) => parse(reply.text).getElementById("card");

export const isBusy = (card) =>
  Boolean(card.querySelector("[aria-busy]") || drafts.read(idOf(card))?.submission);

// The draft.

/** What the server must be told to draw the same inputs: the rows of lists, and edit mode. */
function shapeOf(card) {
  const marks = card.querySelectorAll('[type="hidden"]:is([name^="f-"], [name="editing"])');
  return [...marks].map((mark) => [mark.name, mark.value]);
}

function save(card, changes) {
  const { url } = card.dataset;
  drafts.update(idOf(card), {
    url,
    href: url.replace(/\/card$/, ""),
    title: card.querySelector("h1").textContent,
    values: typed.valuesOf(card),
    shape: shapeOf(card),
    ...changes,
  });
}

/** Why a card has no form. */
function closedReason(card) {
  return card?.querySelector(".receipt") ? "This request ended first." : GONE;
}

/** Make the card say how its draft stands. */
function showProblem() {
  const card = currentCard();
  if (!card) return;
  const [draft, shown] = [drafts.read(idOf(card)), card.querySelector(".unsent[data-state]")];
  if (draft?.problem && shown?.dataset.state === unsent.stateOf(draft)) return;
  shown?.remove();
  if (!draft?.problem) return;
  const box = unsent.box(idOf(card), draft, { isInForm: hasForm(card) });
  const form =
    card.querySelector(`.dismiss form:has([value="${CSS.escape(draft.op)}"])`) ??
    card.querySelector(".answer");
  if (form) form.append(box);
  else card.querySelector("header").after(box);
  box.scrollIntoView({ block: "nearest" });
}

/** Join a card that has just been put on the page with its draft. */
function adopt(card) {
  const [id, draft] = [idOf(card), drafts.read(idOf(card))];
  card.dataset.draft = id;
  if (draft && hasForm(card)) {
    typed.fill(card, draft.values);
    if (draft.problem?.isClosed) drafts.update(id, { problem: undefined });
  } else if (draft && !draft.submission) {
    const problem = { detail: closedReason(card), isClosed: true };
    if (!draft.text && !draft.problem) drafts.forget(id);
    else if (!draft.problem) drafts.update(id, { problem });
  }
  showProblem();
  unsent.show();
}

/** Put the cursor where the person had it or, if the form has gone, in the text that was kept. */
function keepCursor(card, { id, value, selectionStart, selectionEnd }) {
  const same = id && card.querySelector(`#${CSS.escape(id)}`);
  const kept = card.querySelector(".kept");
  (same || kept || card.querySelector(".receipt, #answer"))?.focus();
  if (same && typeof selectionStart === "number") {
    same.setSelectionRange(selectionStart, selectionEnd);
  } else if (kept) {
    const at = value ? kept.textContent.lastIndexOf(value) : -1;
    getSelection().collapse(kept.firstChild, at < 0 ? kept.textContent.length : at + value.length);
  }
}

/** Replace a card when the person has not asked for that. */
function replaceUnasked(card, fresh) {
  const focused = card.contains(document.activeElement) && document.activeElement;
  if (hasForm(card) && !hasForm(fresh)) interrupt(card);
  card.replaceWith(fresh);
  adopt(fresh);
  if (focused) keepCursor(fresh, focused);
}

/** Call it after putting a card on the page. */
export async function shown() {
  const card = currentCard();
  if (!card) return unsent.show();
  adopt(card);
  const shape = hasForm(card) && drafts.read(idOf(card))?.shape;
  if (!shape || String(shape) === String(shapeOf(card))) return;
  const token = card.querySelector('[name="csrfmiddlewaretoken"]');
  const body = new URLSearchParams([[token.name, token.value], ["op", "redraw"], ...shape]);
  const options = { method: "POST", body, headers: HEADERS };
  const fresh = await call(card.dataset.url, options).then(cardIn, () => null);
  fresh?.querySelector(".unsent")?.remove();
  if (fresh && card.isConnected) replaceUnasked(card, fresh);
}

// Staying current.

/** The card as it is now, or null if the person may no longer see it. */
async function fetchCard(url) {
  const reply = await call(url, { headers: HEADERS });
  return [403, 404, 410].includes(reply.status) ? null : cardIn(accepted(reply));
}

/** The person may no longer see this request. Its question stays, to say what a draft was for. */
export function takeAway() {
  const card = currentCard();
  if (!card || card.dataset.status === "gone") return;
  const stub = card.cloneNode();
  stub.dataset.status = "gone";
  stub.append(unsent.element("header", {}, card.querySelector("h1").cloneNode(true)));
  stub.append(
    unsent.element("p", { className: "muted" }, "This request is no longer yours to see."),
  );
  replaceUnasked(card, stub);
}

/** Throws if the server cannot be reached. */
export async function refresh() {
  const card = currentCard();
  if (!card || isBusy(card)) return;
  if (!["pending", "gone"].includes(card.dataset.status) && !card.querySelector(".take-back"))
    return;
  const fresh = await fetchCard(card.dataset.url);
  if (!card.isConnected || isBusy(card)) return;
  if (!fresh) return takeAway();
  if (["status", "standing"].every((name) => fresh.dataset[name] === card.dataset[name])) {
    for (const part of [".quorum", ".comments"]) {
      const [before, now] = [card, fresh].map((one) => one.querySelector(part));
      if (before && before.textContent !== now.textContent)
        before.replaceChildren(...now.childNodes);
    }
    return;
  }
  replaceUnasked(card, fresh);
  await shown();
}

export const refreshQuietly = () => refresh().catch(() => {});

/** Find the drafts whose requests have ended, or gone to someone else, while out of sight. */
export async function checkDrafts() {
  const needsCheck = (id, draft) =>
    draft?.url && draft.text && !draft.problem && !draft.submission && !cardOf(id);
  for (const [id, draft] of drafts.all().filter((entry) => needsCheck(...entry))) {
    const fresh = await fetchCard(draft.url).catch(() => undefined);
    if (fresh === undefined || (fresh && hasForm(fresh))) continue;
    const problem = { detail: closedReason(fresh), isClosed: true };
    if (needsCheck(id, drafts.read(id))) drafts.update(id, { problem });
  }
}

// Sending.

function focusAfter(fresh, op) {
  const listButton = `[value="${CSS.escape(op.replace(/^remove:(.*)-\d+$/, "add:$1"))}"].add`;
  const targets = [ATTENTION, listButton, FIRST].map((one) => fresh.querySelector(one));
  targets.find(Boolean)?.focus();
}

function showRecorded(id, fresh, reply, sent) {
  const { title, text } = drafts.read(id);
  const typedSince = text !== sent.text;
  if (typedSince) {
    const added = text.startsWith(sent.text) ? text.slice(sent.text.length) : text;
    const problem = { detail: "You typed this after sending your answer." };
    drafts.update(id, { text: added, values: [["answer", added]], shape: undefined, problem });
  } else {
    drafts.forget(id);
  }
  // If it took long, or they went on typing, the person is no longer waiting for it.
  const isExpected = !typedSince && !reply.wasLost;
  const card = cardOf(id);
  if (card && isExpected) {
    card.replaceWith(fresh);
    adopt(fresh);
    focusAfter(fresh, "send");
  } else if (card) {
    replaceUnasked(card, fresh);
  }
  const detail = {
    id,
    title,
    summary: sending.summaryOf(reply),
    isExpected: isExpected && isFinal(sent.op),
  };
  document.dispatchEvent(new CustomEvent("card:done", { detail }));
}

/** The server drew the card again and recorded nothing: for a new row, a review or an error. */
function showRedrawn(id, fresh, op) {
  const card = cardOf(id);
  const refusal = fresh.querySelector(".unsent");
  if (card && hasForm(fresh)) {
    card.replaceWith(fresh);
    adopt(fresh);
    save(fresh, drafts.read(id).text ? { text: typed.describe(fresh) } : {});
    return focusAfter(fresh, op);
  }
  refusal?.remove();
  for (const part of refusal?.querySelectorAll("strong, .as-typed") ?? []) part.remove();
  const unfinished = hasForm(fresh) ? "Open it to check what you entered." : closedReason(fresh);
  if (isFinal(op))
    drafts.update(id, { problem: { detail: refusal?.textContent.trim() || unfinished } });
  if (card) replaceUnasked(card, fresh);
  fresh.querySelector(".too-late")?.focus();
}

/** The server may first want a passkey to sign just what this form approves. */
async function sendFinal(card, body) {
  const send = () => sending.send(idOf(card), card.dataset.url, body, HEADERS);
  const reply = await send();
  const challenge = cardIn(reply)?.querySelector("[data-challenge]")?.dataset.challenge;
  if (!challenge) return reply;
  body.set("passkey", await touch(JSON.parse(challenge)));
  return send();
}

async function post(card, body, op) {
  const { url } = card.dataset;
  if (isFinal(op)) return sendFinal(card, body);
  return call(url, { method: "POST", body, headers: HEADERS }).catch(() => {
    throw new Refused("The server cannot be reached.");
  });
}

/** For a reply that has no card. A reply link's refusal is a page, which names no cause. */
function refusalIn(reply) {
  if (reply.status !== 403 || reply.json) accepted(reply);
  return new Refused(GONE);
}

async function submit(form, submitter) {
  const card = form.closest("#card");
  if (isBusy(card)) return;
  const body = new URLSearchParams(new FormData(form, submitter));
  const [id, op] = [idOf(card), body.get("op") ?? "send"];
  // Edits may be too large to send, and discarding them must still work.
  if (op === "stop-editing") {
    for (const name of new Set(body.keys())) if (/^f\b/.test(name)) body.delete(name);
  }
  card.querySelector(".unsent")?.remove();
  save(card, { op, problem: undefined, text: drafts.read(id)?.text ?? "" });
  const sent = drafts.read(id);
  form.ariaBusy = "true";
  try {
    const reply = await post(card, body, op);
    const fresh = cardIn(reply);
    if (!fresh) throw refusalIn(reply);
    if (sending.summaryOf(reply)) showRecorded(id, fresh, reply, sent);
    else showRedrawn(id, fresh, op);
  } catch (error) {
    drafts.update(id, { problem: sending.problemOf(error) });
    form.ariaBusy = null;
    refreshQuietly();
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-card-form]")) return;
  event.preventDefault();
  submit(event.target, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  if (!target.closest("[data-card-form]") || !typed.isKept(target)) return;
  save(currentCard(), { text: typed.describe(currentCard()) });
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.repeat) return;
  // Only from within the form, so that it never sends what the person is not looking at.
  const form = event.target.closest("[data-card-form]");
  if (!form) return;
  event.preventDefault();
  form.requestSubmit(form.querySelector(".send"));
});

document.addEventListener("drafts:changed", showProblem);
document.addEventListener("sending:resumed", refreshQuietly);

function poll() {
  if (document.hidden) return;
  // A reply link has no socket to say that its request has changed.
  if (currentCard()?.matches("[data-by-link]")) refreshQuietly();
  checkDrafts();
}
setInterval(poll, POLL_MS);
document.addEventListener("visibilitychange", poll);

shown();
checkDrafts();
