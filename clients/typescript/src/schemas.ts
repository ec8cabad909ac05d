/** The schemas of an agent's forms and tools, as the service needs them. */

import { invalid } from "./errors.js";
import { isPlainObject, stringify } from "./json.js";
import type { JsonObject } from "./types.js";

export interface Problem {
  path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined;
  message: string;
}

type Result<Data> = { value: Data; issues?: undefined } | { issues: readonly Problem[] };

/** A Zod schema, or another library's that follows Standard Schema and Standard JSON Schema. */
export interface StandardSchema<Data = unknown> {
  "~standard": {
    validate(value: unknown): Result<Data> | Promise<Result<Data>>;
    jsonSchema?: { input(options: { target: string; libraryOptions?: JsonObject }): JsonObject };
  };
}

// The service does not check a value against these, since it cannot bound the work.
const UNCHECKED = /^(\$dynamicRef|\$recursiveRef|patternProperties|unevaluated\w+)$/;
const HOLDS_NAMED_SCHEMAS = ["properties", "dependentSchemas", "dependencies"];
const HOLDS_NO_SCHEMA_IN_USE = ["$defs", "definitions", "const", "default", "enum", "examples"];

/** What `z.toJSONSchema` gives is a JSON Schema that can validate too. */
export function validatorOf(schema: object | null | undefined) {
  return (schema as Partial<StandardSchema> | null | undefined)?.["~standard"];
}

export function isJsonSchema(schema: object): boolean {
  return (
    !validatorOf(schema) || (isPlainObject(schema) && !Object.keys(schema).includes("~standard"))
  );
}

export function jsonSchemaOf(schema: object): JsonObject {
  if (isJsonSchema(schema)) return schema as JsonObject;
  const converter = validatorOf(schema)?.jsonSchema;
  if (!converter) throw invalid("This schema cannot give a JSON Schema; use Zod 4.2 or later.");
  // A Date or bigint has no JSON Schema, and is left to the validator.
  return converter.input({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } });
}

/** The arguments as the tool will have them, so that people and rules see all that it does. */
export function withDefaults<T>(value: T, given: unknown, root = given): T {
  const schema = { ...objectOf(targetOf(given, root)), ...objectOf(given) };
  if (Array.isArray(value)) return value.map((one) => withDefaults(one, schema.items, root)) as T;
  if (!isPlainObject(value)) return value;
  const filled: JsonObject = { ...value };
  for (const [name, one] of Object.entries(objectOf(schema.properties))) {
    if (value[name] !== undefined) filled[name] = withDefaults(value[name], one, root);
    else if ("default" in objectOf(one)) filled[name] = objectOf(one).default;
  }
  return filled as T;
}

/**
 * The schema, with each argument that the service could not check fixed at its value. Null if
 * that leaves nothing to edit.
 */
export function forEditing(root: JsonObject, args: JsonObject): JsonObject | null {
  if (!canBeSent(root)) return null;
  if (isCheckable(root, root)) return { ...root };
  const { $ref: _, properties, ...top } = { ...root, ...objectOf(targetOf(root, root)) };
  const each = objectOf(properties);
  const fixed = Object.keys(each).filter((name) => !isCheckable(each[name], root));
  if (fixed.length === Object.keys(each).length || !isCheckable(top, root)) return null;
  const isGiven = (name: string) => args[name] !== undefined;
  const values = fixed.map((name) => [name, isGiven(name) ? { const: args[name] } : false]);
  const required = new Set([...((top.required as string[]) ?? []), ...fixed.filter(isGiven)]);
  return {
    ...top,
    properties: { ...each, ...Object.fromEntries(values) },
    required: [...required],
  };
}

function canBeSent(schema: JsonObject): boolean {
  try {
    return Boolean(stringify({ action: { schema } }));
  } catch {
    return false; // Infinity, or nesting too deep
  }
}

function isCheckable(schema: unknown, root: JsonObject, within: unknown[] = []): boolean {
  if (Array.isArray(schema)) return schema.every((one) => isCheckable(one, root, within));
  return Object.entries(objectOf(schema)).every(([keyword, value]) => {
    if (keyword === "$ref") {
      const target = within.includes(value) ? undefined : targetOf(schema, root);
      return target !== undefined && isCheckable(target, root, [...within, value]);
    }
    if (UNCHECKED.test(keyword)) return false;
    const inner = HOLDS_NAMED_SCHEMAS.includes(keyword) ? Object.values(objectOf(value)) : value;
    return HOLDS_NO_SCHEMA_IN_USE.includes(keyword) || isCheckable(inner, root, within);
  });
}

function targetOf(schema: unknown, root: unknown): unknown {
  const [start, ...steps] = `${objectOf(schema).$ref}`.split("/");
  if (start !== "#") return undefined;
  const keys = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return keys.reduce((found, key) => Object(found)[key], root);
}

export function objectOf(value: unknown): JsonObject {
  return isPlainObject(value) ? value : {};
}
