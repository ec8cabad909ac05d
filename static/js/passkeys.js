// Asks the browser for a passkey. A form with `data-passkey` is sent once it has the result.

import { Refused } from "./server.js";

const toBytes = (text) =>
  Uint8Array.from(atob(text.replace(/-/g, "+").replace(/_/g, "/")), (one) => one.charCodeAt(0));
const toText = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes)))
    .replace(/\+/g, "-")
    .replace(/\//g, "_")
    .replace(/=/g, "");
const withIds = (list = []) => list.map((one) => ({ ...one, id: toBytes(one.id) }));

const PARTS = [
  "clientDataJSON",
  "attestationObject",
  "authenticatorData",
  "signature",
  "userHandle",
];
const NO_HTTPS = "Passkeys work only at an https:// address with a name, or at localhost.";
const PROBLEMS = {
  SecurityError: NO_HTTPS,
  InvalidStateError: "That passkey has been added already.",
};

async function ask(verb, options) {
  if (!navigator.credentials) throw new Refused(NO_HTTPS);
  const publicKey = { ...options, challenge: toBytes(options.challenge) };
  const credential = await navigator.credentials[verb]({ publicKey }).catch((error) => {
    throw new Refused(PROBLEMS[error.name] ?? "The passkey was not used. Try again.");
  });
  const parts = PARTS.filter((name) => credential.response[name]);
  return JSON.stringify({
    id: credential.id,
    rawId: credential.id,
    type: credential.type,
    response: Object.fromEntries(parts.map((name) => [name, toText(credential.response[name])])),
    clientExtensionResults: credential.getClientExtensionResults(),
  });
}

export const touch = ({ publicKey }) =>
  ask("get", { ...publicKey, allowCredentials: withIds(publicKey.allowCredentials) });

const create = ({ publicKey }) =>
  ask("create", {
    ...publicKey,
    user: { ...publicKey.user, id: toBytes(publicKey.user.id) },
    excludeCredentials: withIds(publicKey.excludeCredentials),
    // So that it can also sign in by itself.
    authenticatorSelection: { ...publicKey.authenticatorSelection, residentKey: "preferred" },
  });

async function optionsFor(form) {
  const given = document.getElementById("passkey-options");
  if (given) return JSON.parse(given.textContent);
  const reply = await fetch(form.action, { headers: { Accept: "application/json" } });
  return reply.json();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-passkey]")) return;
  event.preventDefault();
  const problem = form.querySelector("[data-problem]");
  problem.hidden = true;
  try {
    const { creation_options: creation, request_options: request } = await optionsFor(form);
    form.elements.credential.value = await (creation ? create(creation) : touch(request));
    form.submit();
  } catch (error) {
    problem.textContent =
      error instanceof Refused ? error.message : "The server cannot be reached.";
    problem.hidden = false;
  }
});
