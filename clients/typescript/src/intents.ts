/** Reads a model's tool call. */

import { invalid } from "./errors.js";
import { LABEL_KEYS, OPTIONS_ADVICE, SCHEMAS, WAIT_SECONDS } from "./generated/tools.js";
import { isPlainObject, parse } from "./json.js";
import type { JsonObject } from "./types.js";

export type ToolName = keyof typeof SCHEMAS;

type Intent =
  | { to: "ask"; fields: JsonObject }
  | { to: "read"; id: string; seconds: number }
  | { to: "cancel"; id: string; reason: string };

export function intentOf(name: string, args: unknown): Intent {
  if (!Object.hasOwn(SCHEMAS, name)) {
    throw invalid(`There is no tool '${name}'; there are: ${Object.keys(SCHEMAS).join(", ")}.`);
  }
  const given = givenTo(name as ToolName, args);
  if (name === "ask_human") return { to: "ask", fields: questionOf(asMeant(given)) };
  const id = `${given.request_id}`.trim();
  if (name === "cancel_human_request") return { to: "cancel", id, reason: `${given.reason ?? ""}` };
  const seconds = name === "wait_for_human" ? numberIn(given.seconds ?? WAIT_SECONDS) : 0;
  if (typeof seconds !== "number" || !(seconds >= 0)) {
    throw invalid("seconds must be a number, 0 or more.");
  }
  return { to: "read", id, seconds: Math.min(seconds, WAIT_SECONDS) };
}

/** An object from a model, which some vendors pass on as JSON text. */
function jsonObject(given: unknown, what: string): JsonObject {
  try {
    const value = typeof given === "string" ? parse(given) : given;
    if (!isPlainObject(value)) throw new Error("it is something else");
    return value;
  } catch (error) {
    throw invalid(`${what} must be a JSON object: ${(error as Error).message}.`);
  }
}

function givenTo(tool: ToolName, args: unknown): JsonObject {
  const { properties, required } = SCHEMAS[tool];
  const sent = Object.entries(jsonObject(args || {}, "The arguments"));
  // In strict mode a model must send every argument, and leaves unwanted ones null or empty.
  const given = Object.fromEntries(sent.filter(([, value]) => !isEmpty(value)));
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(properties, name));
  if (unknown !== undefined) {
    const known = Object.keys(properties).join(", ");
    throw invalid(`'${unknown}' is not an argument of this tool; it takes: ${known}.`);
  }
  const missing = required.find((name) => !(name in given));
  if (missing) throw invalid(`${missing} is required.`);
  return given;
}

function isEmpty(value: unknown): boolean {
  return (value ?? "") === "" || (Array.isArray(value) && !value.length);
}

function questionOf(given: JsonObject): JsonObject {
  if ("action" in given) {
    const action = jsonObject(given.action, "action");
    const args = jsonObject(action.arguments || {}, "action.arguments");
    return {
      kind: "approval",
      ...given,
      action: { name: action.name, arguments: args, editable: true },
    };
  }
  // A model's choices may all be wrong.
  const offersChoices = !isEmpty(given.options) && given.kind !== "approval";
  return offersChoices ? { ...given, allow_other: true } : given;
}

/** A question's fields in their own types, where what a model sent can mean only one thing. */
function asMeant(sent: JsonObject): JsonObject {
  const fields = { ...sent };
  for (const name of ["kind", "urgency"]) {
    if (typeof fields[name] === "string") fields[name] = fields[name].trim().toLowerCase();
  }
  if (Number.isInteger(fields.conversation)) fields.conversation = `${fields.conversation}`;
  if (typeof fields.context === "object") {
    const written = JSON.stringify(
      fields.context,
      (_, one) => (typeof one === "bigint" ? `${one}` : one),
      2,
    );
    fields.context = written.replace(/^/gm, "    ");
  }
  if ("timeout_seconds" in fields) {
    fields.timeout_seconds = numberIn(fields.timeout_seconds);
    if (typeof fields.timeout_seconds !== "number") {
      throw invalid("timeout_seconds must be a number of seconds, such as 600.");
    }
  }
  if ("options" in fields) {
    const options = optionsIn(fields.options);
    fields.options = [...options.keys()];
    const notes = [...options]
      .filter(([, note]) => note)
      .map(([label, note]) => `- ${label}: ${note}`);
    if (notes.length)
      fields.context = [fields.context ?? "", "", ...notes].join("\n").replace(/^\n+/, "");
  }
  return fields;
}

function numberIn(value: unknown): unknown {
  return typeof value === "string" && /^\d+(\.\d+)?$/.test(value.trim()) ? Number(value) : value;
}

/** Each option's label, with its description if it has one. */
function optionsIn(sent: unknown): Map<string, string> {
  const options = new Map<string, string>();
  for (const one of listIn(sent)) {
    const described: JsonObject = isPlainObject(one) ? one : { label: one };
    const given = described[LABEL_KEYS.find((key) => key in described) ?? "label"];
    if (given === undefined || typeof given === "object") throw invalid(OPTIONS_ADVICE);
    const label = `${given}`.trim();
    if (options.has(label) && isPlainObject(one)) {
      throw invalid(`options has two with the label ${label}; give each its own.`);
    }
    options.set(label, typeof described.description === "string" ? described.description : "");
  }
  return options;
}

function listIn(sent: unknown): unknown[] {
  try {
    const value = typeof sent === "string" ? parse(sent) : sent;
    if (!Array.isArray(value)) throw new Error("it is something else");
    return value;
  } catch (error) {
    throw invalid(OPTIONS_ADVICE, error);
  }
}
