/** JSON that changes no value on the way. The built-in functions round and drop silently. */

import { invalid } from "./errors.js";
import { MAX_DEPTH } from "./generated/limits.js";
import type { JsonObject } from "./types.js";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** A number that is written back exactly as it was read: `10.0` stays `10.0`. */
class Verbatim {
  constructor(readonly source: string) {}
}

export function isPlainObject(value: unknown): value is JsonObject {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** An integer that a `number` would round becomes a `bigint`. */
export function parse(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return parseWith(text, (source) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(Number(source))
      ? BigInt(source)
      : Number(source),
  );
}

/**
 * Drops the answer of each request in a reply that is not `answered`. A later server may take an
 * approval back under a status that this client does not know.
 */
export function dropVoidAnswers(reply: unknown): void {
  if (!isPlainObject(reply)) return;
  if (reply.response && reply.status !== "answered") reply.response = null;
  for (const inner of [reply.request, reply.items].flat()) dropVoidAnswers(inner);
}

/** For passing on to `stringify` only. */
export function parseVerbatim(text: string): unknown {
  return parseWith(text, (source) => new Verbatim(source));
}

// Node 20 does not show a reviver a number's source, so each travels as a marked string.
function parseWith(text: string, readNumber: (source: string) => unknown): unknown {
  JSON.parse(text); // so that the pattern only ever meets valid JSON
  const mark = crypto.randomUUID();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') ? token : `"${mark}${token}"`,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(mark)
      ? readNumber(value.slice(mark.length))
      : value,
  );
}

/** Writes a `bigint` in full, and refuses what JSON cannot carry, naming its place. */
export function stringify(value: unknown): string {
  return write(value, [], Object.keys);
}

/** The same, where the order of keys does not matter. */
export function canonical(value: unknown): string {
  return write(value, [], (object) => Object.keys(object).sort());
}

function write(value: unknown, path: string[], keysOf: (object: object) => string[]): string {
  const child = (one: unknown, key: string | number) => write(one, [...path, `${key}`], keysOf);
  if (path.length > MAX_DEPTH) {
    throw invalid(`${path[0]} is circular, or nested more than ${MAX_DEPTH} levels deep.`);
  }
  if (value === null || typeof value === "string" || typeof value === "boolean") {
    return JSON.stringify(value);
  }
  if (typeof value === "bigint") return `${value}`;
  if (typeof value === "number" && Number.isFinite(value)) {
    // In plain digits, it would come back as a bigint.
    return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : `${value}`;
  }
  if (value instanceof Verbatim) return value.source;
  if (Array.isArray(value)) return `[${Array.from(value, child).join(",")}]`;
  if (isPlainObject(value)) {
    const keys = keysOf(value).filter((key) => value[key] !== undefined);
    return `{${keys.map((key) => `${JSON.stringify(key)}:${child(value[key], key)}`).join(",")}}`;
  }
  if (value instanceof Date && !Number.isNaN(value.getTime())) return JSON.stringify(value);
  const what = value instanceof Object ? `an instance of ${value.constructor.name}` : String(value);
  throw invalid(`${path.join(".") || "The value"} is ${what}, which JSON cannot carry.`);
}
