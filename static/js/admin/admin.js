import { startPicker } from "./picker.js";
import { startTimeZones } from "./time-zones.js";

// A page that shows a new key answers a POST. Reloading it must not make a second key.
if (document.querySelector("[data-once]")) history.replaceState(history.state, "", location.href);

document
  .querySelector(".tabs [aria-current]")
  ?.scrollIntoView({ block: "nearest", inline: "nearest" });

for (const picker of document.querySelectorAll(".picker")) startPicker(picker);
startTimeZones();

// A setting is hidden until the one that it depends on makes it matter, unless it holds something.
for (const control of document.querySelectorAll("[data-only-with]")) {
  const other = control.form.elements[control.dataset.onlyWith];
  const values = control.dataset.values.split(" ").filter(Boolean);
  const follow = () => {
    const value = other.value.trim();
    const fits = values.length ? values.includes(value) || value.startsWith("env:") : value;
    const mustShow = isEdited(control) || control.ariaInvalid === "true";
    control.closest(".field").hidden = !(fits || mustShow);
  };
  other.addEventListener("input", follow);
  addEventListener("pageshow", () => setTimeout(follow));
  follow();
}

// Enter there asks to be shown, not to save.
document.getElementById("preview")?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.defaultPrevented || !event.target.matches("input")) return;
  event.preventDefault();
  event.currentTarget.querySelector("button").click();
});

function isEdited(control) {
  if (control.options) return [...control.options].some(isOtherOption);
  if (["checkbox", "radio"].includes(control.type))
    return control.checked !== control.defaultChecked;
  return "defaultValue" in control && control.value !== control.defaultValue;
}

function isOtherOption(option, _index, options) {
  const first = options.find((one) => one.defaultSelected) ?? options[0];
  return option.selected && option !== first;
}

// After Back, a browser fetches the form anew and puts the old typing into it. That typing must
// be sent with the version that it was typed against, or it would undo a newer change unsaid.
const version = document.querySelector(":is(form.editor, [data-editor]) [name=version]");
if (version) {
  const typedAgainst = history.state?.version;
  const settle = () => {
    if (typedAgainst && [...version.form.elements].some(isEdited)) version.value = typedAgainst;
    history.replaceState({ ...history.state, version: version.value }, "");
  };
  addEventListener("pageshow", () => setTimeout(settle), { once: true });
}
