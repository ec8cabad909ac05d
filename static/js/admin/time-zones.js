// Suggests time zones, and starts an empty box with this device's.

export function startTimeZones() {
  const inputs = document.querySelectorAll("input[list=time-zones]");
  if (!inputs.length) return;
  const list = Object.assign(document.createElement("datalist"), { id: "time-zones" });
  list.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
  document.body.append(list);
  for (const input of inputs) {
    input.defaultValue ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
}
