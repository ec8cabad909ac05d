import { startPicker } from "./picker.js";
import { startTimeZones } from "./time-zones.js";

// A page that shows a new key answers a POST. Reloading it must not make a second key.
if (document.querySelector("[data-once]")) history.replaceState(history.state, "", location.href);

document
  .querySelector(".tabs [aria-current]")
  ?.scrollIntoView({ block: "nearest", inline: "nearest" });

for (const picker of document.querySelectorAll(".picker")) startPicker(picker);
startTimeZones();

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
