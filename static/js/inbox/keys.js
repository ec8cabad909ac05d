// Keyboard shortcuts. No single key sends an answer.

import { takesText } from "../typed.js";
import * as pane from "./pane.js";

const SETTING = "askhuman.singleKeysOff";
const CHORD_MS = 1500;
const FIRST_FIELD = "#card .answer :is(input:not([type=hidden]), textarea, select)";
const DESTINATIONS = { i: "nav-inbox", h: "nav-history" };

const help = document.getElementById("keys");
const switchedOn = document.getElementById("single-keys");
const helpButton = document.getElementById("show-keys");

function press(key) {
  if (pane.isLoading()) return false;
  const target = [...document.querySelectorAll("#pane [data-key]")].find(
    (one) => one.dataset.key === key,
  );
  // A form has fields before its note.
  const field =
    key === "r" &&
    !document.querySelector("#card [name=choice]") &&
    document.querySelector(FIRST_FIELD);
  if (!target) return false;
  (field || target).focus();
  if (key !== "r") target.click();
  const opened = target.matches("details[open] > summary") && target.parentElement;
  if (opened) {
    const input = opened.querySelector("input:not([type=hidden]), select");
    (input ?? opened.querySelector("button")).focus();
  }
  return true;
}

function moveInMenu(event) {
  const step = { ArrowDown: 1, ArrowUp: -1, j: 1, k: -1 }[event.key];
  const buttons = [...(event.target.closest(".menu-list")?.querySelectorAll("button") ?? [])];
  if (!step || !buttons.length) return;
  event.preventDefault();
  buttons.at((buttons.indexOf(event.target) + step) % buttons.length).focus();
}

export function listen({ move }) {
  const actions = {
    j: () => move(1),
    k: () => move(-1),
    "/": () => document.querySelector("#filters [name=q]").select(),
    "?": () => help.showModal(),
  };
  let chordUntil = 0;

  document.addEventListener("keydown", (event) => {
    const { target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.defaultPrevented || help.open) return;
    if (target.closest(".menu[open]")) return moveInMenu(event);
    if (takesText(target)) {
      if (event.key !== "Escape") return;
      event.preventDefault(); // or the browser empties a search box, over a list that stays filtered
      target.blur();
      return pane.focus();
    }
    if (!switchedOn.checked || event.key?.length !== 1) return;
    const key = event.key.toLowerCase();
    const inChord = event.timeStamp < chordUntil;
    chordUntil = key === "g" ? event.timeStamp + CHORD_MS : 0;
    if (inChord) return document.getElementById(DESTINATIONS[key])?.click();
    if (key in actions) actions[key]();
    else if (event.repeat || !press(key)) return;
    event.preventDefault();
  });
}

switchedOn.checked = !localStorage[SETTING];
switchedOn.addEventListener("change", () => {
  localStorage[SETTING] = switchedOn.checked ? "" : "off";
});
helpButton.hidden = false;
helpButton.addEventListener("click", () => help.showModal());
