/** Finds what `askhuman login` stored for this user. */

import { invalid } from "./errors.js";

interface Process {
  env: Record<string, string | undefined>;
  getBuiltinModule?(name: "node:os"): { homedir(): string };
  getBuiltinModule?(name: "node:fs"): {
    existsSync(path: string): boolean;
    readFileSync(path: string, encoding: "utf8"): string;
  };
}

export interface Login {
  url: string;
  key: string;
}

/** Nothing is imported, so that the client still loads in a browser or a worker. */
export function storedLogin(): Login | undefined {
  const { process } = globalThis as { process?: Process };
  if (!process?.getBuiltinModule) return undefined;
  const files = process.getBuiltinModule("node:fs");
  const { XDG_STATE_HOME: given } = process.env;
  const state = given || `${process.getBuiltinModule("node:os").homedir()}/.local/state`;
  const path = `${state}/askhuman/login.json`;
  if (!files.existsSync(path)) return undefined;
  try {
    const { url, key } = JSON.parse(files.readFileSync(path, "utf8"));
    return { url: url.trim(), key: key.trim() };
  } catch {
    throw invalid(`${path} cannot be read; run \`askhuman login\` again.`);
  }
}
