// The list of requests. Rows come and go one by one, and the selected row stays where it is.

import { get, parse } from "../server.js";
import { showTimes } from "../time.js";

const byId = (id) => document.getElementById(id);
const items = () => [...byId("rows").children];
const selectedItem = () => byId("rows").querySelector("[aria-current]")?.parentElement;

// Counts the lists drawn, so that the socket's news of an earlier one can be told apart.
let number = 1;
let latestLoad;

export function view() {
  const { tab, rows } = byId("list").dataset;
  const history = byId("split").dataset.section === "history";
  return { list: number, tab, rows: Number(rows), history };
}

export function select(id) {
  for (const item of items()) {
    const link = item.firstElementChild;
    if (item.dataset.id === id) {
      link.setAttribute("aria-current", "true");
    } else if (item.classList.contains("gone")) {
      item.remove();
    } else {
      link.removeAttribute("aria-current");
    }
  }
}

export function reveal() {
  selectedItem()?.scrollIntoView({ block: "nearest" });
}

/** The id of the row after (1) or before (-1) the selected one, or else of the first. */
export function beside(step) {
  const all = items();
  const place = all.indexOf(selectedItem());
  return all[place < 0 ? 0 : place + step]?.dataset.id;
}

/** The id of the first (0) or last (-1) row. */
export const idAt = (place) => items().at(place)?.dataset.id;

/** The query that shows the rows after these, if there are any. */
export const onward = () => byId("list-end").querySelector("a[rel=next]:not([hidden] *)")?.search;

/** The link of a row of like requests, which opens a page of its own. */
export const foldedLink = (id) => byId("rows").querySelector(`[data-like][data-id="${id}"] a`);

/** A row of like requests is drawn anew as its number changes, and keeps the person's place. */
function keepPlace(old, added) {
  const link = added.find((item) => item.dataset.like === old.dataset.like)?.firstElementChild;
  if (link && old === selectedItem()) link.setAttribute("aria-current", "true");
  if (old.contains(document.activeElement)) link?.focus({ preventScroll: true });
  old.remove();
}

export function titleOf(item) {
  return item.querySelector(".row-title").textContent;
}

/** Make the rows follow `order`, with `make(id)` for those that are missing. Gives the new ones. */
function arrange(order, make) {
  const wanted = new Set(order);
  const present = new Map(items().map((item) => [item.dataset.id, item]));
  const refolded = [];
  for (const [id, item] of present) {
    if (wanted.has(id)) item.classList.remove("gone");
    else if (item.dataset.like) refolded.push(item);
    else if (item === selectedItem()) item.classList.add("gone");
    else item.remove();
  }
  const added = [];
  let following = null;
  for (const id of order.toReversed()) {
    const item = present.get(id) ?? make(id);
    if (!item) continue;
    if (!item.isConnected) added.unshift(byId("rows").insertBefore(item, following));
    following = item;
  }
  for (const old of refolded) keepPlace(old, added);
  showTimes();
  return added;
}

export function showRows(order, html) {
  return arrange(order, (id) => html[id] && parse(html[id]).firstElementChild);
}

export function showCounts(counts) {
  document.title = document.title.replace(/^(\(\d+\) )?/, counts.mine ? `(${counts.mine}) ` : "");
  for (const tab of byId("list").querySelectorAll("a[data-tab]")) {
    tab.querySelector(".count").textContent = counts[tab.dataset.tab] || "";
  }
  const { tab, rows } = view();
  if (rows) byId("more").hidden = counts[tab] <= rows;
}

/** Draw another list: other words, filters, tab or page. Gives false if a later one was asked for. */
export async function load(url) {
  const loading = get(url);
  latestLoad = loading;
  const page = await loading;
  if (latestLoad !== loading) return false;
  const { scrollTop } = byId("rows").parentElement;
  const [had, hadFocus] = [view(), byId("list").contains(document.activeElement)];
  byId("list").replaceWith(page.getElementById("list"));
  if (url.includes("show=") && view().tab === had.tab)
    byId("rows").parentElement.scrollTop = scrollTop;
  if (hadFocus)
    byId("list").querySelector(".tabs [aria-current], .row")?.focus({ preventScroll: true });
  number += 1;
  showTimes();
  return true;
}

/** Bring the same list up to date, where the socket does not send its rows. */
export async function refresh(url) {
  const drawn = number;
  const page = await get(url);
  if (drawn !== number) return;
  const fresh = new Map(
    [...page.getElementById("rows").children].map((one) => [one.dataset.id, one]),
  );
  arrange([...fresh.keys()], (id) => fresh.get(id));
  const tabs = [...page.querySelectorAll("a[data-tab]")];
  if (!tabs.length) {
    // The history's Older link starts from its last row, which may have been pushed off.
    const [end, freshEnd] = [byId("list-end"), page.getElementById("list-end")];
    if (!end.isEqualNode(freshEnd)) end.replaceWith(freshEnd);
    return;
  }
  byId("more").hidden = page.getElementById("more").hidden;
  const count = (tab) => Number(tab.querySelector(".count").textContent);
  showCounts(Object.fromEntries(tabs.map((tab) => [tab.dataset.tab, count(tab)])));
}
