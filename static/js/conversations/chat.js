// One conversation, live. What arrives never wipes a draft or takes the place of what is being read.

import * as cards from "../card.js";
import * as drafts from "../drafts.js";
import { pause } from "../sending.js";
import * as composer from "./composer.js";
import { follow } from "./follow.js";

const NEAR_END_PX = 100;
const ARRIVAL_MS = 700;
const BUSY_MS = 50;

const byId = (id) => document.getElementById(id);
const [turns, question] = ["turns", "question"].map(byId);
const scroller = document.querySelector(".chat-scroll");
const shownId = () => byId("card")?.dataset.request;

let answeredHere = null;
// The cursor goes on to the next question only while the person waits for it, after answering.
let awaitsNext = false;
// After a question has ended under the person, the next waits for them to open it.
let mustChoose = false;

function drawTurns(page) {
  const fresh = [...page.getElementById("turns").children];
  const ids = new Set(fresh.map((turn) => turn.id));
  for (const old of [...turns.children]) if (!ids.has(old.id)) old.remove();
  fresh.forEach((turn, index) => {
    const old = byId(turn.id);
    if (!old) turns.insertBefore(turn, turns.children[index] ?? null);
    else if (old.dataset.state !== turn.dataset.state) old.replaceWith(turn);
  });
  byId("earlier").replaceWith(page.getElementById("earlier"));
  for (const turn of turns.children) {
    turn.classList.toggle("in-card", turn.id === `turn-${shownId()}`);
  }
}

// The chat opens at its end, which for a tall card would be its buttons and not what they decide.
function showTopOfCard() {
  if (question.offsetHeight > scroller.clientHeight) question.scrollIntoView();
}

function showCard(card) {
  const isAtEnd = scroller.scrollTop > -question.offsetHeight - NEAR_END_PX;
  question.replaceChildren(...(card ? [card] : []));
  composer.setOpen(!card || (!awaitsNext && composer.isInUse()));
  if (card) {
    question.classList.add("arriving");
    setTimeout(() => question.classList.remove("arriving"), ARRIVAL_MS);
  }
  cards.shown();
  if (awaitsNext) byId(card ? "answer" : "message")?.focus({ preventScroll: true });
  if (card) awaitsNext = false;
  if (isAtEnd) showTopOfCard();
}

async function drawCard(fresh) {
  while (byId("card") && cards.isBusy(byId("card"))) await pause(BUSY_MS);
  await cards.refresh();
  const id = shownId();
  if (id === fresh?.dataset.request) return;
  const isOwn = id === answeredHere;
  if (id && !isOwn && byId("card").dataset.status === "pending") return;
  if (id && (!isOwn || drafts.read(id))) mustChoose = true;
  if (id && drafts.read(id))
    composer.setOpen(true); // the card stays, to show what was not sent
  else if (!mustChoose) showCard(fresh);
  else if (id) showCard(null);
}

async function draw(page) {
  // They have been asked here for the first time, and so may write.
  if (page.getElementById("composer") && !byId("composer")) return location.reload();
  const isEnded = !page.querySelector("[data-when-ended]").hidden;
  for (const one of document.querySelectorAll("[data-when-ended]")) one.hidden = !isEnded;
  if (byId("end")) byId("end").hidden = isEnded;
  await drawCard(page.getElementById("card"));
  drawTurns(page);
}

/** The conversation is no longer theirs to see. Gives whether the page must stay, for a draft. */
function onGone() {
  cards.takeAway();
  return Boolean(drafts.read(shownId()) || byId("message")?.value);
}

document.addEventListener("card:done", ({ detail }) => {
  answeredHere = detail.id;
  awaitsNext = detail.isExpected && !composer.isInUse();
});

document.addEventListener("chat:written", () => {
  mustChoose = false;
  scroller.scrollTo({ top: 0 });
});

for (const type of ["keydown", "input", "pointerdown"]) {
  byId("composer")?.addEventListener(type, () => {
    awaitsNext = false;
  });
}

// A card that stayed only for its draft goes when that is discarded.
question.addEventListener("click", ({ target }) => {
  if (target.closest(".unsent button")) showCard(null);
});

showTopOfCard();
follow({
  draw,
  onGone,
  query: () => ({ request: shownId() ?? "" }),
  onLine: (isUp) => {
    byId("offline").hidden = isUp;
  },
});
