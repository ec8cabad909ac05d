/** The OpenAI Agents SDK: a person behind `needsApproval`. */

import type { AskHuman } from "../client.js";
import { HumanTimeout, invalid } from "../errors.js";
import { parse } from "../json.js";
import { callKey } from "../keys.js";
import { NotRun, notRunIfRefused } from "../not-run.js";
import { Asker } from "../operations/asker.js";
import { approvalOf } from "../operations/gate.js";
import { messageFor } from "../results.js";
import { withDefaults } from "../schemas.js";
import type { CommonOptions, JsonObject } from "../types.js";

/** The parts of the SDK's `RunToolApprovalItem` and `RunState` that are used here. */
export interface PausedCall {
  name?: string | undefined;
  arguments?: string | undefined;
  rawItem: object;
  agent: { tools: readonly object[] };
}

export interface PausedRun<Call> {
  usage: { requests: number };
  getInterruptions(): Call[];
  approve(call: Call): void;
  reject(call: Call, options: { message: string }): void;
  toJSON(...options: never[]): unknown;
}

export interface ResolveOptions extends Omit<CommonOptions, "idempotencyKey"> {
  /** An id that no other run has. With it, a state restored after a crash asks nobody twice. */
  runId?: string | undefined;
}

/** Has a person decide each call that paused a run. Gives the state to run next, not to save. */
export async function resolveInterruptions<State extends PausedRun<PausedCall>>(
  human: AskHuman,
  state: State,
  { runId, waitTimeout, ...fields }: ResolveOptions = {},
): Promise<State> {
  const ask = async (call: PausedCall, position: number) => {
    const [name, args] = [call.name ?? "tool", argumentsOf(call)];
    const idempotencyKey = runId && (await callKey(runId, [turn, position], name, args));
    const asker = new Asker(human.transport, { waitTimeout, signal: fields.signal });
    const ended = async () => {
      const question = approvalOf(name, args, { conversation: runId, ...fields, idempotencyKey });
      const request = await asker.outcome(await asker.ask(question));
      if (request.status === "pending") throw new HumanTimeout(request.id, false);
      return request;
    };
    return runId ? ended() : asker.withdrawingOnFailure(ended);
  };
  const [paused, turn] = [state.getInterruptions(), state.usage.requests];
  // All are decided before any is spent, so that giving up on one wastes no other's approval.
  const asked = paused.map((call, position) => ({
    call,
    ended: ask(call, position).catch(notRunIfRefused),
  }));
  for (const one of await Promise.allSettled(asked.map(({ ended }) => ended))) {
    if (one.status === "rejected" && !(one.reason instanceof NotRun)) throw one.reason;
  }
  const approved: PausedCall[] = [];
  for (const { call, ended } of asked) {
    try {
      const request = await ended;
      const { action, response } = request;
      if (!action || response?.approved !== true) throw new NotRun(messageFor(request));
      await human.redeem(request, action.name, response.arguments).catch(notRunIfRefused);
      state.approve(call);
      approved.push(call);
    } catch (error) {
      if (!(error instanceof NotRun)) throw error;
      state.reject(call, { message: error.message });
    }
  }
  if (approved.length) refuseSaving(state, turn);
  return state;
}

/** The SDK would run an approved call again for each restored copy. */
function refuseSaving(state: PausedRun<PausedCall>, turn: number): void {
  const toJSON = state.toJSON.bind(state);
  state.toJSON = (...options) => {
    if (state.usage.requests !== turn || !state.getInterruptions().length)
      return toJSON(...options);
    throw invalid("This state holds an approval. Save it before resolveInterruptions, not after.");
  };
}

function argumentsOf({ name, arguments: text, rawItem, agent }: PausedCall): object {
  if (text === undefined) {
    // The shell and patch tools keep what they would do in fields of their own.
    const own = Object.entries(rawItem).filter(
      ([key]) => !["id", "callId", "status"].includes(key),
    );
    return Object.fromEntries(own);
  }
  const tools = agent.tools as { name?: string; parameters?: JsonObject }[];
  try {
    const given = parse(text || "{}");
    if (given?.constructor !== Object) return { input: text };
    return withDefaults(given as object, tools.find((tool) => tool.name === name)?.parameters);
  } catch {
    return { input: text }; // a custom tool takes free text
  }
}
