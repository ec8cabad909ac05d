// Sends a draft, and finds out what became of it. When a reply is lost, the server is asked for it
// again; the draft itself is never sent again but by the person.

import * as drafts from "./drafts.js";
import { accepted, call, Refused } from "./server.js";
import { toastAbout } from "./toast.js";

const RETRY_MS = 1000;
const UNFINISHED_MS = 60_000;
const GIVE_UP_MS = 30 * 60_000; // the server forgets a reply after an hour
const CHECKING = { isUnknown: true, detail: "No reply came. Checking whether it arrived…" };
const UNKNOWN = { isUnknown: true, detail: "The server could not say whether it arrived." };

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function newKey() {
  const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
  return bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

export const problemOf = (error) =>
  error instanceof Refused ? { detail: error.message } : UNKNOWN;

async function outcomeOf({ key, at }) {
  const url = document.documentElement.dataset.outcomeUrl;
  while (Date.now() - at < GIVE_UP_MS) {
    const body = new URLSearchParams({ key });
    const reply = await call(url, { method: "POST", body }).catch(() => null);
    const state = reply?.headers.get("Submission");
    if (state === "repeated" || reply?.isSignedOut) return reply;
    if (state === "void") throw new Refused("The connection failed before it was taken.");
    if (state === "unfinished" && Date.now() - at > UNFINISHED_MS) break;
    await pause(RETRY_MS);
  }
  throw new Error("The outcome is not known.");
}

/**
 * Post the draft of this name. Gives the server's reply, with `wasLost` if it had to be asked for.
 * Throws Refused if nothing was done, and any other error if that cannot be known.
 */
export async function send(name, url, body, headers = {}) {
  const submission = { key: newKey(), at: Date.now() };
  const wasOnline = navigator.onLine;
  drafts.update(name, { submission, problem: undefined });
  try {
    const options = {
      method: "POST",
      body,
      headers: { "Submission-Key": submission.key, ...headers },
    };
    const reply = await call(url, options).catch(() => null);
    if (reply && reply.status < 500) return reply;
    if (!reply && !wasOnline)
      throw new Refused("You are offline. Try again once you are connected.");
    drafts.update(name, { problem: CHECKING });
    return { ...(await outcomeOf(submission)), wasLost: true };
  } finally {
    drafts.update(name, { submission: undefined, problem: undefined });
  }
}

/** The words for what a reply has recorded, if anything. */
export const summaryOf = (reply) => reply.headers.get("Card-Done") ?? reply.json?.summary;

async function resume(name, { submission, title }) {
  drafts.update(name, { problem: CHECKING });
  try {
    const summary = summaryOf(accepted(await outcomeOf(submission)));
    if (!summary) throw new Refused("Your changes still need checking.");
    drafts.forget(name);
    toastAbout(title, summary);
  } catch (error) {
    drafts.update(name, { submission: undefined, problem: problemOf(error) });
  }
  document.dispatchEvent(new Event("sending:resumed"));
}

// What was on its way when the person left the page before this one.
for (const [name, draft] of drafts.all()) if (draft.submission) resume(name, draft);
