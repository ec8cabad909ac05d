/** The four tools that let any model ask a person. */

import type { AskHuman } from "./client.js";
import { AskHumanError, invalid } from "./errors.js";
import { ASK_SECONDS, DEFINITIONS, WAITING_DESCRIPTION } from "./generated/tools.js";
import { intentOf } from "./intents.js";
import { callKey } from "./keys.js";
import { create, type NewRequest } from "./operations/creating.js";
import { errorResult, resultFor, type ToolResult } from "./results.js";
import { deadlineIn } from "./time.js";
import { type Call, requestPath } from "./transport.js";
import type { CommonOptions, JsonObject, Recipient, Request } from "./types.js";

export type ToolFormat = keyof typeof DEFINITIONS;

// Vendors' own types take no readonly arrays.
type Writable<T> = { -readonly [Key in keyof T]: Writable<T[Key]> };

export interface ToolOptions extends Omit<CommonOptions, "waitTimeout"> {
  /** Makes `ask_human` return only when the request has ended. */
  wait?: boolean | undefined;
}

export interface DefinitionOptions {
  /** From the client's method of that name, so that the model knows whom it may ask. */
  recipients?: readonly Recipient[] | undefined;
  /** Gives only `ask_human`, to be handled with `wait`. */
  wait?: boolean | undefined;
}

/** The tools as a vendor's API takes them. `openai` is for its Responses API. */
export function toolDefinitions<Format extends ToolFormat = "openai">(
  format: Format = "openai" as Format,
  { recipients = [], wait }: DefinitionOptions = {},
): Writable<(typeof DEFINITIONS)[Format][number]>[] {
  if (!Object.hasOwn(DEFINITIONS, format)) {
    throw invalid(`format must be one of: ${Object.keys(DEFINITIONS).join(", ")}.`);
  }
  const lines = recipients.map(
    (one) => `\n- ${one.name}${one.description && `: ${one.description}`}`,
  );
  const tools = wait ? DEFINITIONS[format].slice(0, 1) : DEFINITIONS[format];
  return JSON.parse(JSON.stringify(tools), (key, value) => {
    if (key === "recipient") return { ...value, description: value.description + lines.join("") };
    return wait && value?.name === "ask_human"
      ? { ...value, description: WAITING_DESCRIPTION }
      : value;
  });
}

/**
 * Runs one of the four tools, and gives the result for the model.
 *
 * `fields` override the model's, and their `conversation` names the run: the same call in the
 * same run asks only once. Whatever fails gives a result with the status `error`.
 */
export async function handleTool(
  client: AskHuman,
  name: string,
  args: unknown,
  callId?: string | null,
  fields: ToolOptions = {},
): Promise<ToolResult> {
  const { signal } = fields;
  try {
    const intent = intentOf(name, args);
    if (intent.to === "ask") return resultFor(await ask(client, intent.fields, callId, fields));
    if (intent.to === "cancel") return resultFor(await cancel(client, intent, signal));
    if (!intent.seconds) return resultFor(await get(client, intent.id, signal));
    return resultFor(await client.outcome(intent.id, { waitTimeout: intent.seconds, signal }));
  } catch (error) {
    if (!(error instanceof AskHumanError)) throw error;
    return errorResult(error.message);
  }
}

/** For a call that cannot sit out an outage, since the model's host would cut it off. */
function hurried({ transport }: AskHuman): Pick<Call, "deadline"> {
  return { deadline: deadlineIn(Math.min(ASK_SECONDS, transport.retrySeconds)) };
}

async function ask(
  client: AskHuman,
  modelFields: JsonObject,
  callId: string | null | undefined,
  { wait, ...fields }: ToolOptions,
): Promise<Request> {
  const run = fields.conversation || client.id;
  const idempotencyKey = callId ? await callKey(run, callId, "ask_human", modelFields) : undefined;
  const hostFields = Object.entries(fields).filter(([, value]) => value !== undefined);
  const question = { idempotencyKey, ...modelFields, ...Object.fromEntries(hostFields) };
  const request = await create(
    client.transport,
    question as NewRequest,
    wait ? {} : hurried(client),
  );
  return wait ? client.outcome(request, { signal: fields.signal }) : request;
}

function get(client: AskHuman, id: string, signal?: AbortSignal): Promise<Request> {
  return client.transport.send(requestPath(id), { signal, ...hurried(client) });
}

async function cancel(
  client: AskHuman,
  { id, reason }: { id: string; reason: string },
  signal?: AbortSignal,
): Promise<Request> {
  const call = { body: { reason }, signal, ...hurried(client) };
  try {
    return await client.transport.send(requestPath(id, "/cancel"), call);
  } catch (error) {
    if (!(error instanceof AskHumanError && error.code === "already_ended")) throw error;
    return get(client, id, signal);
  }
}
