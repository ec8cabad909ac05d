// The split view: joins the list, the open request, the URL and the socket.
// Every link and form here also works without it.

import * as cards from "../card.js";
import * as drafts from "../drafts.js";
import * as sending from "../sending.js";
import { accepted, complain } from "../server.js";
import { toast, toastAbout } from "../toast.js";
import { takesText } from "../typed.js";
import { announce } from "./alerts.js";
import * as keys from "./keys.js";
import * as list from "./list.js";
import { connect } from "./live.js";
import * as pane from "./pane.js";

const TYPING_PAUSE_MS = 200;
const REFRESH_MS = 1000;

const { section, home, under, root } = document.getElementById("split").dataset;
const filters = document.getElementById("filters");
const offline = document.getElementById("offline");
const isWide = matchMedia("(width > 760px)");
// The request that the person last chose, which may still be loading.
let chosen = pane.shownId();
let query = location.search;
let heard = {};
// The queries of the history's pages before this one.
const newerPages = [];

function settle(how = "replaceState") {
  history[how](null, "", (chosen ? under + chosen : home) + query);
  list.select(chosen);
  describeView();
}

function describeView() {
  send({ ...list.view(), request: pane.shownId() });
}

async function choose(id, { how, focus = true } = {}) {
  const folded = list.foldedLink(id);
  if (folded) {
    await choose(undefined, { how });
    list.select(id);
    if (focus) folded.focus();
    return;
  }
  chosen = id;
  list.select(id);
  list.reveal();
  try {
    if (!id) pane.close();
    else if (!(await pane.open(id))) return;
    if (focus) pane.focus();
  } catch (error) {
    if (chosen !== id) return;
    complain(error);
  }
  chosen = pane.shownId();
  settle(how);
}

/** Gives whether that list is now shown. */
async function showList(search) {
  try {
    if (!(await list.load(home + search))) return false;
  } catch (error) {
    complain(error);
    return false;
  }
  const [from, to] = [query, search].map((one) => new URLSearchParams(one).get("cursor"));
  if (!to) newerPages.length = 0;
  else if (search === newerPages.at(-1)) newerPages.pop();
  else if (to !== from) newerPages.push(query);
  query = search;
  settle();
  return true;
}

/** Past the last row the list grows, or the history turns its page. */
async function move(step) {
  const id = list.beside(step);
  if (id) return choose(id);
  const [search, from] = [step > 0 ? list.onward() : newerPages.at(-1), chosen];
  if (search === undefined || !(await showList(search)) || chosen !== from) return;
  const next = step > 0 ? list.beside(1) : list.idAt(-1);
  if (next) choose(next);
}

/** The person is finished with the open request. Gives whether there was another to go to. */
function moveOn() {
  const next = section === "inbox" && [1, -1].map(list.beside).find((id) => id && id !== chosen);
  if (next) choose(next);
  return Boolean(next);
}

// Staying current.

/** Runs `action` at once, and again after a pause if it was called meanwhile. */
function throttled(action) {
  let state = "idle";
  return async function run() {
    if (state !== "idle") {
      state = "owed";
      return;
    }
    state = "busy";
    await action().catch(() => {}); // the socket's state already says that we are offline
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    const isOwed = state === "owed";
    state = "idle";
    if (isOwed) run();
  };
}

const refreshList = throttled(() => list.refresh(home + query));
const checkDrafts = throttled(cards.checkDrafts);
const refreshPane = throttled(async () => {
  await pane.refresh();
  if (chosen && !pane.shownId() && !pane.isLoading()) choose(undefined);
});

function hear(news) {
  offline.hidden = true;
  const before = heard;
  heard = { ...heard, ...news };
  if (heard.list !== list.view().list) return;
  const added = news.order ? list.showRows(news.order, news.rows) : [];
  if (news.counts) list.showCounts(news.counts);
  if (news.counts || news.order) checkDrafts();
  if ("moves" in news) refreshList();
  if (heard.counts.mine) document.getElementById("first-run")?.remove();
  if (heard.arrivals > before.arrivals) {
    announce(heard.counts.mine, added.length === 1 ? list.titleOf(added[0]) : "");
  }
  const [id, stamp] = heard.stamp;
  if (id === pane.shownId() && !pane.isCurrent(stamp)) refreshPane();
}

const send = connect(`${location.origin.replace(/^http/, "ws")}${root}live`, {
  onUp() {
    heard = {};
    describeView();
  },
  onMessage: hear,
  // Asking over HTTP finds a sign-out, and serves where a proxy lets no socket through.
  onDown() {
    offline.hidden = false;
    refreshList();
    refreshPane();
  },
});

// What the person does.

document.addEventListener("click", (event) => {
  const link = event.target.closest("#list .row, #list .tabs a, #list-end a, #pane .back");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.matches("[data-like] > a")) return;
  event.preventDefault();
  if (link.matches(".row")) choose(link.parentElement.dataset.id, { how: "pushState" });
  else if (link.matches(".back")) choose(undefined, { how: "pushState" });
  else showList(link.search);
});

addEventListener("popstate", () => {
  const id = location.pathname.startsWith(under)
    ? location.pathname.slice(under.length)
    : undefined;
  if (location.search !== query) location.reload();
  else if (id !== chosen) choose(id);
});

function search() {
  const fields = new FormData(filters);
  fields.set("tab", list.view().tab.replace("mine", ""));
  const given = new URLSearchParams([...fields].filter(([, value]) => value.trim()));
  showList(given.size ? `?${given}` : "");
}

let typing;
filters.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, TYPING_PAUSE_MS);
});
filters.addEventListener("submit", (event) => {
  event.preventDefault();
  filters.querySelector(".menu").open = false;
  search();
});

/** Snooze, hand over and the like. Gives the reply, or nothing if it failed. */
async function act(form, submitter) {
  const isAboutRequest = form.closest("#pane") !== null;
  const question = isAboutRequest && document.querySelector("#card h1").textContent;
  const action = (form.closest(".menu")?.querySelector("summary") ?? submitter).textContent.trim();
  const name = `action:${form.action}`;
  const body = new URLSearchParams(new FormData(form, submitter));
  const title = question ? `${action}: ${question}` : action;
  drafts.update(name, { title, href: location.href, text: body.get("note") });
  form.ariaBusy = "true";
  try {
    const reply = accepted(await sending.send(name, form.action, body));
    drafts.forget(name);
    if (question) toastAbout(question, reply.json.summary);
    else toast(reply.json.summary);
    return reply;
  } catch (error) {
    drafts.update(name, { problem: sending.problemOf(error) });
  } finally {
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.then) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const actedOn = chosen;
  const reply = await act(form, event.submitter);
  if (reply) {
    form.reset();
    form.closest(".menu")?.removeAttribute("open");
  }
  if (chosen !== actedOn) return;
  const isTyping = takesText(document.activeElement) && !form.contains(document.activeElement);
  const movesOn = reply && !reply.wasLost && !isTyping && form.dataset.then === "next";
  if (!movesOn || section !== "inbox") refreshPane();
  else if (!moveOn()) choose(undefined);
});

document.addEventListener("card:done", ({ detail }) => {
  toastAbout(detail.title, detail.summary);
  // After the last request its receipt stays, to show the agent receiving the answer.
  if (detail.id === chosen && detail.isExpected) moveOn();
});

keys.listen({ move });
list.reveal();
if (!chosen && isWide.matches && section === "inbox" && list.beside(1)) {
  choose(list.beside(1), { focus: false });
}
