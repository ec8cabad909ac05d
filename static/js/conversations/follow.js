// Keeps a page current by asking for it again; the server holds the call until it has changed.

import { person } from "../drafts.js";
import { pause } from "../sending.js";

const PATIENCE_MS = 20_000;
const PAUSE_MS = 100;
const RETRY_MS = 2000;

const shown = () =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// `draw` takes the fresh page. `query` adds to the page's own; `onLine` hears of each try.
// `onGone` hears that the page is no longer allowed, and says whether it must stay all the same.
export async function follow({
  draw,
  query = () => ({}),
  onLine = () => {},
  onGone = () => false,
}) {
  let seen = document.querySelector("[data-version]").dataset.version;
  for (;;) {
    // A browser has few connections to one host, so tabs in the background hold none.
    while (document.hidden) await shown();
    const url = new URL(location);
    for (const [name, value] of Object.entries({ ...query(), seen })) {
      url.searchParams.set(name, value);
    }
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
      const isGone = response.status === 404;
      if (response.redirected || (isGone && !onGone())) return location.reload();
      if (isGone) {
        seen = "";
        await pause(RETRY_MS);
      } else if (response.status !== 204) {
        const page = await pageOf(response);
        if (response.ok && page.documentElement.dataset.person !== person) return location.reload();
        const { version } = page.querySelector("[data-version]").dataset;
        await draw(page);
        seen = version;
      }
      onLine(true);
      await pause(PAUSE_MS);
    } catch {
      onLine(false);
      await pause(RETRY_MS);
    }
  }
}
