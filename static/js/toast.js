// A line that fades. Whatever must not be missed goes to unsent.js instead.

const TOAST_MS = 5000;
let fading;

export function toast(text, tone = "") {
  const box = document.getElementById("toast");
  Object.assign(box, { textContent: text, className: `toast ${tone}` });
  clearTimeout(fading);
  fading = setTimeout(() => box.replaceChildren(), TOAST_MS);
}

export const shortened = (title) => title.replace(/^(.{60}).+/su, "$1…");

/** Names the request, since the person may be reading another by now. */
export const toastAbout = (title, summary) =>
  toast(`${summary.replace(/\.$/, "")}: ${shortened(title)}`);
