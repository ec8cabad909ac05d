// Calls to the server. Whatever changes something goes through sending.js.

import { toast } from "./toast.js";

const PATIENCE_MS = 20_000;

/** It is certain that nothing was done. */
export class Refused extends Error {}

/** The whole reply, whatever its status. Throws if there is none. */
export async function call(url, { headers, ...options } = {}) {
  const response = await fetch(url, {
    headers: { Accept: "application/json", ...headers },
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...options,
  });
  const text = await response.text();
  const isJson = response.headers.get("Content-Type") === "application/json";
  return {
    status: response.status,
    headers: response.headers,
    isSignedOut: response.redirected, // nothing else redirects a script
    text,
    json: isJson ? JSON.parse(text) : undefined,
  };
}

/** Gives the reply, unless it is a refusal or an error. */
export function accepted(reply) {
  if (reply.isSignedOut) throw new Refused("You are signed out. Reload to sign in again.");
  if (reply.status >= 500) throw new Error(`The server replied ${reply.status}.`);
  if (reply.status >= 400) throw new Refused(reply.json?.detail ?? "The server refused it.");
  return reply;
}

export function parse(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}

export async function get(url) {
  const reply = await call(url);
  if (reply.isSignedOut) {
    location.reload(); // which leads to the sign-in page, and which drafts outlast
    return new Promise(() => {});
  }
  return parse(accepted(reply).text);
}

export function complain(error) {
  toast(error instanceof Refused ? error.message : "The server cannot be reached.", "error");
}
