// Sorts and selects in the table of like requests. Its rows are never replaced or added to.

const form = document.getElementById("bulk");
const body = form.querySelector("tbody");
const boxes = () => [...body.querySelectorAll("input")];
const isOdd = (box) => box.closest("tr").classList.contains("odd");
const SELECTIONS = { all: () => true, none: () => false, odd: isOdd, usual: (box) => !isOdd(box) };

let lastPicked;

function showSelection() {
  const selected = boxes().filter((box) => box.checked);
  const rejectOnly = selected.filter((box) => "rejectOnly" in box.dataset).length;
  for (const button of form.querySelectorAll("[name=verdict]")) {
    button.querySelector("span").textContent = selected.length || "";
    button.disabled = !selected.length || (button.value === "approve" && rejectOnly > 0);
  }
  const odd = selected.filter(isOdd).length;
  const status = document.getElementById("selection");
  if (rejectOnly) status.textContent = `You cannot approve ${rejectOnly} of these here.`;
  else if (status) status.textContent = odd ? `The selection includes ${odd} odd.` : "";
}

function sortBy(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const rank = (row) => Number(row.cells[header.cellIndex].dataset.rank);
  body.append(...[...body.rows].sort((one, other) => sign * (rank(one) - rank(other))));
  makeTabStop(body.rows[0]);
}

/** With Shift, every row back to the one picked before follows this one. */
function pick(box, isRange) {
  const all = boxes();
  const ends = [box, isRange ? (lastPicked ?? box) : box].map((one) => all.indexOf(one));
  for (const one of all.slice(Math.min(...ends), Math.max(...ends) + 1)) one.checked = box.checked;
  lastPicked = box;
}

form.addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("[data-select], [data-sort]");
  const box = target.closest("tbody tr")?.querySelector("input");
  if (link) {
    event.preventDefault();
    if (!link.dataset.select) return sortBy(link.parentElement);
    for (const one of boxes()) one.checked = SELECTIONS[link.dataset.select](one);
    lastPicked = undefined;
  } else if (box && !target.closest("a")) {
    const isSelectingText = !event.shiftKey && !getSelection().isCollapsed;
    if (target !== box && isSelectingText) return;
    if (target !== box) box.checked = !box.checked;
    pick(box, event.shiftKey);
  }
  showSelection();
});

// Or forms.js would take it for a post, and hold back the real one.
form.querySelector("[formmethod=dialog]").addEventListener("click", (event) => {
  event.preventDefault();
});

body.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const next = body.rows[event.target.closest("tr").sectionRowIndex + step];
  next?.querySelector("input, a").focus();
});

// Only one row is a stop for Tab, or the buttons would be hundreds of presses away.
function makeTabStop(row) {
  for (const control of body.querySelectorAll("input, a")) {
    control.tabIndex = row.contains(control) ? 0 : -1;
  }
}

body.addEventListener("focusin", ({ target }) => makeTabStop(target.closest("tr")));
makeTabStop(body.rows[0]);
showSelection();
