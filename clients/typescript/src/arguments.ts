/** Keeps an action's arguments the same from the call, through the person, to the run. */

import { AskHumanError, invalid } from "./errors.js";
import { isPlainObject, stringify } from "./json.js";
import type { Check } from "./operations/corrections.js";
import type { JsonObject } from "./types.js";

const PLACE = "action.arguments";

/** Refuses arguments that a person could not be shown exactly. */
export function checkArguments(value: unknown): asserts value is JsonObject {
  if (!isPlainObject(value)) throw invalid(`${PLACE} must be one plain object.`);
  stringify({ action: { arguments: value } });
  refuseRounded(value, PLACE);
}

function refuseRounded(value: unknown, place: string): void {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw invalid(`${place} is past 2^53 and may have been rounded; use a bigint or a string.`);
  }
  if (Array.isArray(value) || isPlainObject(value)) {
    for (const [key, child] of Object.entries(value)) refuseRounded(child, `${place}.${key}`);
  }
}

/** The approved JSON, with a `bigint` or `Date` again wherever the call had one. */
export function withTypesOf<T>(called: T, approved: unknown, place = PLACE): T {
  return retyped(called, approved, place) as T;
}

/** What the call's own types, and then `validate`, find wrong with an edit. */
export function checkOfEdits(
  called: unknown,
  validate: (input: unknown) => ReturnType<Check>,
): Check {
  return async (edit) => {
    try {
      return await validate(withTypesOf(called, edit));
    } catch (error) {
      if (!(error instanceof AskHumanError)) throw error;
      return [{ message: error.message.replace(`${PLACE}.`, "") }];
    }
  };
}

function retyped(called: unknown, approved: unknown, place: string): unknown {
  if (Array.isArray(approved) && Array.isArray(called)) {
    // An item that the person added is taken to be like the last one.
    const like = (index: number) => called[Math.min(index, called.length - 1)];
    return approved.map((item, index) => retyped(like(index), item, `${place}.${index}`));
  }
  if (isPlainObject(approved) && isPlainObject(called)) {
    const entries = Object.entries(approved);
    return Object.fromEntries(
      entries.map(([key, child]) => [key, retyped(called[key], child, `${place}.${key}`)]),
    );
  }
  if (approved === null) return null;
  if (typeof called === "bigint" && typeof approved !== "bigint") {
    if (!Number.isSafeInteger(approved)) throw misfit(place, approved, "bigint");
    return BigInt(approved as number);
  }
  if (typeof called === "number" && typeof approved === "bigint") {
    throw misfit(place, approved, "number");
  }
  return called instanceof Date ? toDate(approved, place) : approved;
}

function toDate(approved: unknown, place: string): Date {
  // `new Date` would guess at a zone, and would take February 30 for a day in March.
  const day = /^(\d{4}-\d\d-\d\d)(T.+(Z|[+-]\d\d:\d\d))?$/.exec(String(approved))?.[1];
  const date = new Date(String(approved));
  if (!day || !date.toJSON() || !new Date(day).toJSON().startsWith(day)) {
    throw misfit(place, approved, "Date");
  }
  return date;
}

function misfit(place: string, value: unknown, type: string): Error {
  return invalid(
    `${place} was edited to ${stringify(value)}, which a ${type} cannot hold exactly.`,
  );
}
