/** Lets an action run only as it was approved, and only once. */

import { checkArguments, checkOfEdits, withTypesOf } from "../arguments.js";
import { invalid } from "../errors.js";
import { callKey } from "../keys.js";
import { forEditing, isJsonSchema, jsonSchemaOf, validatorOf, withDefaults } from "../schemas.js";
import type { Transport } from "../transport.js";
import type { Answer, CommonOptions } from "../types.js";
import { Asker } from "./asker.js";
import { redeem } from "./redeeming.js";
import { answerOf, approvalIn } from "./waiting.js";

export interface AuthorizeOptions extends CommonOptions {
  /** By default, "Run NAME?". */
  question?: string | undefined;
  /** Lets the person change the arguments before approving. */
  editable?: boolean | undefined;
  /** A Zod schema or a JSON Schema that edited arguments must meet. */
  schema?: object | undefined;
  /** A call with the same key succeeds even if the approval is spent. For actions safe to repeat. */
  replayable?: boolean | undefined;
}

export interface GateOptions<Arguments>
  extends Omit<AuthorizeOptions, "question" | "context" | "idempotencyKey"> {
  /** The action's name, which rules match. By default, the function's. */
  name?: string | undefined;
  question?: string | ((args: Arguments) => string) | undefined;
  context?: string | ((args: Arguments) => string) | undefined;
  /** Names a call, so that after a restart it takes up the same request. */
  key?: ((args: Arguments) => string | undefined) | undefined;
}

export type Approval<Arguments> = Omit<Answer, "arguments"> & { arguments: Arguments };

/** The question that asks to run an action. */
export function approvalOf(
  name: string,
  args: object,
  {
    question,
    editable = false,
    schema,
    ...fields
  }: Omit<AuthorizeOptions, "waitTimeout" | "replayable">,
) {
  checkArguments(args);
  const limits = editable && schema ? forEditing(jsonSchemaOf(schema), args) : undefined;
  const action = {
    name,
    arguments: args,
    editable: editable && limits !== null,
    schema: limits ?? null,
  };
  return { ...fields, question: question || `Run ${name}?`, kind: "approval", action } as const;
}

export async function authorize<Arguments extends object>(
  transport: Transport,
  name: string,
  args: Arguments,
  { waitTimeout, replayable, ...options }: AuthorizeOptions,
): Promise<Approval<Arguments>> {
  const { signal, schema, idempotencyKey } = options;
  if (replayable && !idempotencyKey) throw invalid("replayable needs a key that names the step.");
  const asker = new Asker(transport, { waitTimeout, signal });
  checkArguments(args);
  const typed = schema && !isJsonSchema(schema) ? jsonSchemaOf(schema) : undefined;
  const called = structuredClone(withDefaults(args, typed));
  const validator = validatorOf(schema);
  const check = checkOfEdits(
    called,
    async (edit) => (await validator?.validate(edit))?.issues ?? [],
  );
  const answered = async (): Promise<Answer> =>
    answerOf(await asker.outcome(await asker.ask(approvalOf(name, called, options)), check));
  const answer = await (idempotencyKey ? answered() : asker.withdrawingOnFailure(answered));
  const approved = withTypesOf(called, approvalIn(answer).arguments);
  await redeem(
    transport,
    answer.request_id,
    { name, arguments: answer.arguments ?? {} },
    { signal, idempotencyKey: replayable ? idempotencyKey : undefined },
  );
  return { ...answer, arguments: approved };
}

export function gated<Arguments extends object, Result>(
  transport: Transport,
  run: (args: Arguments) => Result,
  { name = run.name, question, context, key, ...fixed }: GateOptions<Arguments>,
) {
  if (!name) throw invalid("This function has no name; give one as { name }.");
  if (run.length > 1) throw invalid(`${name} must take its arguments as one object.`);
  if (key !== undefined && typeof key !== "function") {
    throw invalid("key must be a function of the arguments, since each call needs its own.");
  }
  return async function (
    this: unknown,
    args: Arguments = {} as Arguments,
    options: CommonOptions = {},
  ): Promise<Awaited<Result>> {
    const text = (given: typeof question) => (typeof given === "function" ? given(args) : given);
    const all = { ...fixed, question: text(question), context: text(context), ...options };
    const step = key?.(args);
    // With the name, so that two functions can both be keyed by the same order or job.
    if (step !== undefined) all.idempotencyKey ??= await callKey(step, null, name, null);
    const approval = await authorize(transport, name, args, all);
    return await run.call(this, approval.arguments);
  };
}
