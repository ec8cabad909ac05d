// Reads what has been typed into a form, and puts it back.

// A verdict is never kept: it must be chosen with the request in view. Nor is a secret.
const NOT_KEPT =
  "[type=hidden], [type=password], [name=confirmed], .verdict, .allow, .concealed, [data-secret]";

const isPick = (input) => input.type === "radio" || input.type === "checkbox";
const idOf = (input) => (isPick(input) ? `${input.name}=${input.value}` : input.id);

export const takesText = (element) =>
  element.isContentEditable ||
  element.matches("textarea, select, input:not([type=radio], [type=checkbox])");

export const isKept = (input) => !input.closest(NOT_KEPT);
const inputsOf = (root) => [...root.querySelectorAll("input, textarea, select")].filter(isKept);

export function valuesOf(root) {
  return inputsOf(root).map((one) => [idOf(one), isPick(one) ? one.checked : one.value]);
}

export function fill(root, values) {
  const byId = new Map(values);
  for (const input of inputsOf(root).filter((one) => byId.has(idOf(one)))) {
    input[isPick(input) ? "checked" : "value"] = byId.get(idOf(input));
    if (!isPick(input) && input.value) input.closest("details.dismiss")?.setAttribute("open", "");
  }
}

function wordsOf(label) {
  const copy = label?.cloneNode(true);
  const extras = ".optional, .if-other, kbd, select, textarea";
  for (const extra of copy?.querySelectorAll(extras) ?? []) extra.remove();
  return copy?.textContent.trim().replace(/\s+/g, " ") ?? "";
}

function lineOf(input) {
  const label = wordsOf(input.labels[0]);
  if (!isPick(input)) return [label, input.selectedOptions?.[0].text ?? input.value];
  const legend = wordsOf(input.closest("fieldset")?.querySelector("legend"));
  return legend ? [legend, label] : [label, "yes"];
}

/** The fields that are filled in, one to a line. A lone text needs no label. */
export function describe(root) {
  const filled = inputsOf(root).filter((one) => one.value.trim() && (!isPick(one) || one.checked));
  if (filled.length === 1 && filled[0].name === "answer") return filled[0].value;
  return filled.map((one) => lineOf(one).filter(Boolean).join(": ")).join("\n");
}
