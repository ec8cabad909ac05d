/** LangGraph.js: a node pauses its graph until a person has decided. */

import type { AskHuman } from "../client.js";
import { HumanTimeout, invalid } from "../errors.js";
import { callKey } from "../keys.js";
import { Asker } from "../operations/asker.js";
import { type Approval, type AuthorizeOptions, approvalOf } from "../operations/gate.js";
import { isJsonSchema, jsonSchemaOf, withDefaults } from "../schemas.js";
import type { WaitOptions } from "../types.js";

/** A node's second argument. */
export interface NodeConfig {
  configurable?: Record<string, unknown> | undefined;
  interrupt?: ((value: never) => unknown) | undefined;
}

/**
 * As `human.authorize`, but the graph pauses instead of waiting. Call it once in a node.
 *
 * The decision is read from the service, never from the value that resumes the graph.
 */
export async function authorizeInNode<Arguments extends object>(
  human: AskHuman,
  { configurable, interrupt }: NodeConfig,
  name: string,
  args: Arguments,
  { replayable, ...given }: Omit<AuthorizeOptions, "idempotencyKey" | "waitTimeout"> = {},
): Promise<Approval<Arguments>> {
  const { thread_id: thread, checkpoint_ns: task } = configurable ?? {};
  if (thread === undefined || !task || !interrupt) {
    throw invalid("Give the node's config, and run the graph with a checkpointer and a thread_id.");
  }
  const idempotencyKey = await callKey(`${thread}`, task, name, args);
  const options = { conversation: `${thread}`, ...given, idempotencyKey };
  const typed =
    given.schema && !isJsonSchema(given.schema) ? jsonSchemaOf(given.schema) : undefined;
  const question = approvalOf(name, withDefaults(args, typed), options);
  const request = await new Asker(human.transport, given).ask(question);
  if (request.response?.source !== "policy") {
    // Also once it is answered, since LangGraph matches resume values to interrupts by their order.
    do interrupt({ askhuman_request_id: request.id } as never);
    while (request.status === "pending");
  }
  return human.authorize(name, args, { ...options, replayable });
}

/**
 * Waits until people have decided a paused run's requests. Gives the value for
 * `new Command({ resume })`, or nothing if no interrupt is one of `authorizeInNode`'s.
 */
export async function whenDecided(
  human: AskHuman,
  result: object,
  options: WaitOptions = {},
): Promise<Record<string, string> | undefined> {
  type Paused = { id: string; value?: { askhuman_request_id?: string } };
  const { __interrupt__: paused = [] } = result as { __interrupt__?: Paused[] };
  const ours = paused.flatMap(({ id, value }) =>
    value?.askhuman_request_id ? [[id, value.askhuman_request_id] as const] : [],
  );
  await Promise.all(
    ours.map(async ([, id]) => {
      const { status } = await human.outcome(id, options);
      if (status === "pending") throw new HumanTimeout(id, false);
    }),
  );
  return ours.length ? Object.fromEntries(ours) : undefined;
}
