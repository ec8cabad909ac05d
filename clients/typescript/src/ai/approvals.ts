/** Puts the Vercel AI SDK's tool approvals before people. */

import {
  asSchema,
  type ModelMessage,
  type Tool,
  type ToolApprovalResponse,
  type ToolModelMessage,
  type ToolSet,
} from "ai";
import { checkArguments, checkOfEdits, withTypesOf } from "../arguments.js";
import type { AskHuman } from "../client.js";
import { HumanTimeout, invalid } from "../errors.js";
import { canonical } from "../json.js";
import { callKey } from "../keys.js";
import { NotRun, notRunIfRefused } from "../not-run.js";
import { Asker } from "../operations/asker.js";
import type { NewRequest } from "../operations/creating.js";
import { approvalOf } from "../operations/gate.js";
import { messageFor } from "../results.js";
import { type Problem, withDefaults } from "../schemas.js";
import { deadlineIn } from "../time.js";
import type { CommonOptions, JsonObject, Request, WaitOptions } from "../types.js";
import { answeredApproval, openApprovals, type PausedCall } from "./messages.js";
import { lastOf, outputsOf, plainOutput, withNote } from "./outputs.js";

type Text = string | ((call: { toolName: string; input: JsonObject }) => string);
type Execute = NonNullable<Tool["execute"]>;

/** A call is looked up again by what was asked, so these must be the same each time it is seen. */
export interface ToolApprovalOptions
  extends Omit<CommonOptions, "context" | "idempotencyKey" | keyof WaitOptions> {
  /** By default, "Run NAME?". */
  question?: Text | undefined;
  context?: Text | undefined;
  /** Lets the person change a call's input before approving. */
  editable?: boolean | undefined;
}

/**
 * Asks a person about each tool call that the SDK paused for approval.
 *
 * @example
 * const approvals = new ToolApprovals(human, { refund }, { conversation: runId });
 * const result = await generateText({ model, messages, tools: approvals.tools });
 * messages.push(...result.response.messages);
 * const decisions = await approvals.decide(messages);
 * if (decisions) messages.push(decisions); // then call generateText again
 */
export class ToolApprovals<Tools extends ToolSet> {
  /** Give these to the SDK. Each redeems its approval just before it runs. */
  readonly tools: Tools;
  readonly #human: AskHuman;
  readonly #originals: ToolSet;
  readonly #options: ToolApprovalOptions;
  /** What to tell the model about an edit, by the input that it had given. */
  readonly #edits = new WeakMap<object, string>();

  constructor(human: AskHuman, tools: Tools, options: ToolApprovalOptions = {}) {
    this.#human = human;
    this.#originals = tools;
    this.#options = options;
    const guarded = Object.entries(tools).map(([name, tool]) => [name, this.#guard(name, tool)]);
    this.tools = Object.fromEntries(guarded);
  }

  /**
   * Asks about every paused call in `messages`, and gives the message that resumes the run, or
   * nothing if no call is paused. Calling it again, in any process, asks nobody twice.
   */
  async decide(
    messages: readonly ModelMessage[],
    options: WaitOptions = {},
  ): Promise<ToolModelMessage | undefined> {
    deadlineIn(options.waitTimeout);
    const decisions = openApprovals(messages).map((call) => this.#decideOne(call, options));
    return decisions.length ? { role: "tool", content: await Promise.all(decisions) } : undefined;
  }

  async #decideOne(call: PausedCall, options: WaitOptions): Promise<ToolApprovalResponse> {
    const { approvalId, providerExecuted = false } = call;
    const response = { type: "tool-approval-response", approvalId, providerExecuted } as const;
    try {
      const request = await this.#approved(call, options);
      // No code of ours stands between this answer and a tool that runs elsewhere.
      if (!this.#runsHere(call)) await this.#spend(request, call, options);
      return { ...response, approved: true };
    } catch (error) {
      if (!(error instanceof NotRun)) throw error;
      return { ...response, approved: false, reason: error.message };
    }
  }

  #runsHere({ toolName, providerExecuted }: PausedCall): boolean {
    return !providerExecuted && this.#originals[toolName]?.execute !== undefined;
  }

  async #approved(call: PausedCall, options: WaitOptions): Promise<Request> {
    const asker = new Asker(this.#human.transport, options);
    const check = checkOfEdits(call.input, (edit) => this.#problems(call.toolName, edit));
    const request = await this.#question(call)
      .then(async (question) => asker.outcome(await asker.ask(question), check))
      .catch(notRunIfRefused);
    if (request.status === "pending") throw new HumanTimeout(request.id, false);
    if (request.response?.approved !== true) throw new NotRun(messageFor(request));
    return request;
  }

  async #question(call: PausedCall): Promise<NewRequest> {
    const { toolName, input } = call;
    checkArguments(input);
    const { question, context, ...fields } = this.#options;
    const text = (given?: Text) =>
      typeof given === "function" ? given({ toolName, input }) : given;
    const editable = fields.editable && this.#runsHere(call);
    // The SDK's random id is kept in the messages, so it stands in for a run with no name.
    const run = fields.conversation || call.approvalId;
    const schema = await this.#schemaOf(toolName).jsonSchema;
    return approvalOf(toolName, withDefaults(input, schema), {
      ...fields,
      question: text(question),
      context: text(context),
      editable,
      schema: { ...schema },
      idempotencyKey: await callKey(run, call.place, toolName, input),
    });
  }

  #schemaOf(toolName: string) {
    return asSchema(this.#originals[toolName]?.inputSchema);
  }

  /** Redeems the approval, and gives the input that may run. */
  async #spend(request: Request, call: PausedCall, { signal }: WaitOptions): Promise<unknown> {
    const approved = request.response?.arguments;
    try {
      const input = withTypesOf(call.input, approved);
      await this.#human.redeem(request.id, call.toolName, approved, { signal });
      return input;
    } catch (error) {
      return notRunIfRefused(error);
    }
  }

  /** A schema in code may refuse more than its JSON Schema does, or transform what it takes. */
  async #problems(toolName: string, input: unknown): Promise<readonly Problem[]> {
    const result = await this.#schemaOf(toolName).validate?.(input);
    if (result?.success === false) {
      // Zod's error has its issues, and the SDK wraps those of another library.
      const { issues, cause, message } = result.error as Error & { issues?: Problem[] };
      return issues ?? (Array.isArray(cause) ? cause : [{ message }]);
    }
    const isChanged = result && canonical(result.value) !== canonical(input);
    return isChanged ? [{ message: "The tool's schema would change these arguments" }] : [];
  }

  #guard(toolName: string, tool: ToolSet[string]) {
    const original = tool.execute?.bind(tool) as Execute | undefined;
    if (!original) return tool;
    const streams = Object(tool.execute)[Symbol.toStringTag] === "AsyncGeneratorFunction";
    const execute: Execute = (input, options) => {
      const call = answeredApproval(options.messages, options.toolCallId);
      if (!call && tool.needsApproval === true) {
        throw invalid(`${toolName} needs approval, and these messages hold none for this call.`);
      }
      if (!call) return original(input, options);
      const cleared = () => this.#clear({ ...call, toolName, input }, options.abortSignal);
      const outputs = outputsOf(async () => original(await cleared(), options));
      return streams ? outputs : lastOf(outputs);
    };
    const toModelOutput: Tool["toModelOutput"] = async (result) => {
      const output = (await (tool as Tool).toModelOutput?.(result)) ?? plainOutput(result.output);
      const note = this.#edits.get(result.input);
      return note ? withNote(output, note) : output;
    };
    return { ...tool, execute, ...(this.#options.editable && { toModelOutput }) };
  }

  /** The messages may have come from a browser, so their word that a call is approved is not taken. */
  async #clear(call: PausedCall, signal?: AbortSignal): Promise<unknown> {
    const request = await this.#approved(call, { signal });
    const input = await this.#spend(request, call, { signal });
    if (request.response?.edited) this.#edits.set(call.input as object, messageFor(request));
    return input;
  }
}
