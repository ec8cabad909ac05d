// The open request. Nothing but the person's own action puts another in its place.

import { interrupt } from "../attention.js";
import * as cards from "../card.js";
import * as drafts from "../drafts.js";
import { call, get, Refused } from "../server.js";
import { showTimes } from "../time.js";
import { toast } from "../toast.js";

const pane = document.getElementById("pane");
const { root } = document.getElementById("split").dataset;
const bar = () => pane.querySelector(".bar");
const urlOf = (id) => `${root}requests/${id}/pane`;
// Counts what was asked for, so that a slow reply never replaces a later one.
let turn = 0;

export const shownId = () => bar()?.dataset.request;
export const isLoading = () => pane.inert;

export function close() {
  turn += 1;
  pane.inert = false;
  pane.replaceChildren();
  cards.shown();
}

/** Gives false if something else was asked for meanwhile. */
export async function open(id) {
  const mine = ++turn;
  pane.inert = true; // or a key meant for the next request would act on this one
  try {
    const content = await get(urlOf(id));
    if (mine !== turn) return false;
    pane.replaceChildren(content);
  } finally {
    if (mine === turn) pane.inert = false;
  }
  showTimes();
  cards.shown();
  return true;
}

export function focus() {
  pane.querySelector("#reading")?.focus({ preventScroll: true });
}

const isActing = () => pane.querySelector("[data-then][aria-busy]") !== null;
const holdsText = (part) => [...part.querySelectorAll("textarea")].some((one) => one.value);

/** The person may no longer see the open request. It stays only for what they had typed. */
function takeAway() {
  if (bar().dataset.stamp) interrupt(pane);
  bar().dataset.stamp = "";
  cards.takeAway();
  const parts = [...pane.querySelectorAll("[data-part]")];
  for (const part of parts) if (!holdsText(part)) part.replaceChildren();
  if (drafts.read(shownId()) || parts.some(holdsText)) return;
  close();
  toast("The request that was open is no longer yours to see.");
}

/** Bring the open request up to date, leaving alone whatever the person is in the middle of. */
export async function refresh() {
  const [id, mine] = [shownId(), turn];
  if (!id || isLoading() || isActing()) return;
  const fresh = await get(`${urlOf(id)}?without_card`).catch((error) => error);
  if (mine !== turn || isActing()) return;
  if (fresh instanceof Refused) takeAway();
  if (fresh instanceof Error) return;
  bar().dataset.stamp = fresh.querySelector(".bar").dataset.stamp;
  cards.refreshQuietly();
  for (const part of pane.querySelectorAll("[data-part]")) {
    if (part.querySelector(".menu[open], .dismiss[open]") || holdsText(part)) continue;
    const hadFocus = part.contains(document.activeElement);
    part.replaceWith(fresh.querySelector(`[data-part="${part.dataset.part}"]`));
    if (hadFocus) focus();
  }
  showTimes();
}

export const isCurrent = (stamp) => bar()?.dataset.stamp === (stamp ?? "");

// Where there are too many people to list, a hand-over suggests them as one types.
pane.addEventListener("input", async ({ target }) => {
  if (!target.dataset.suggest) return;
  const q = target.value;
  const url = `${target.dataset.suggest}?${new URLSearchParams({ q })}`;
  const people = (await call(url).catch(() => null))?.json?.items;
  if (!people || target.value !== q) return;
  target.list.replaceChildren(...people.map(({ name, email }) => new Option(name, email)));
});
