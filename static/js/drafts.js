// Keeps what a person has typed, until it is sent or they discard it. Drafts last as long as the
// tab, and belong to whoever is signed in or, without a session, to the reply link.
//
// A draft has a `title` and an `href` that say what it was for, and its `text` as a person would
// read it. While it is being sent it has a `submission`, and if that went wrong, a `problem`.

export const person = document.documentElement.dataset.person;

const prefixOf = (owner) => `draft:${owner}:`;
const prefix = prefixOf(person || location.pathname);
// Storage can be full or switched off; a draft then lasts as long as its page.
const unstored = new Map();

function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

const storedKeys = () => stored(Object.keys) ?? [];

function write(key, draft) {
  unstored.set(key, draft);
  stored((storage) => {
    storage.removeItem(key);
    storage.setItem(key, JSON.stringify(draft));
    unstored.delete(key);
  });
}

function remove(key) {
  unstored.delete(key);
  stored((storage) => storage.removeItem(key));
}

const get = (key) => unstored.get(key) ?? stored((storage) => JSON.parse(storage.getItem(key)));
const announce = () => document.dispatchEvent(new Event("drafts:changed"));

export const read = (name) => get(prefix + name);

export function update(name, changes) {
  write(prefix + name, { ...read(name), ...changes });
  announce();
}

export function forget(name) {
  remove(prefix + name);
  announce();
}

/** Each name with its draft. */
export function all() {
  const keys = [...storedKeys(), ...unstored.keys()].filter((key) => key.startsWith(prefix));
  return keys.map((key) => [key.slice(prefix.length), get(key)]);
}

/** Leave a draft for the next page in this tab, which may not know who is signed in. */
export const passOn = (draft) => write("passed-on", { owner: person, draft });

export function takePassedOn() {
  const passed = get("passed-on");
  remove("passed-on");
  return passed;
}

export const keepFor = (owner, name, draft) => write(prefixOf(owner) + name, draft);

export function forgetAll() {
  for (const key of storedKeys()) if (key.startsWith("draft:")) remove(key);
}

// Whoever had this tab before has gone.
for (const key of person ? storedKeys() : []) {
  if (key.startsWith("draft:") && !key.startsWith(prefix)) remove(key);
}
