// Keeps the list of conversations current.

import { follow } from "./follow.js";

function draw(page) {
  const list = document.getElementById("conversations");
  const focused = list.contains(document.activeElement) && document.activeElement.href;
  list.replaceChildren(...page.getElementById("conversations").children);
  [...list.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
}

follow({ draw });
