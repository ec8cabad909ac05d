/** Lets an action run only as it was approved, and only once. */

import { checkArguments, checkOfEdits, withTypesOf } from "./arguments.js";
import { Asker } from "./asker.js";
import { invalid } from "./errors.js";
import { redeem } from "./redeeming.js";
import { forEditing, isJsonSchema, jsonSchemaOf, validatorOf, withDefaults } from "./schemas.js";
import type { Transport } from "./transport.js";
import type { Answer, CommonOptions } from "./types.js";
import { answerOf, approvalIn } from "./waiting.js";

export interface AuthorizeOptions extends CommonOptions {
  /** By default, "Run NAME?". */
  question?: string | undefined;
  /** Lets the person change the arguments before approving. */
  editable?: boolean | undefined;
  /** A Zod schema or a JSON Schema that edited arguments must meet. */
  schema?: object | undefined;
}

export interface GateOptions<Arguments>
  extends Omit<AuthorizeOptions, "question" | "context" | "idempotencyKey"> {
  /** The action's name, which rules match. By default, the function's. */
  name?: string | undefined;
  question?: string | ((args: Arguments) => string) | undefined;
  context?: string | ((args: Arguments) => string) | undefined;
}

export type Approval<Arguments> = Omit<Answer, "arguments"> & { arguments: Arguments };

/** The question that asks to run an action. */
export function approvalOf(
  name: string,
  args: object,
  { question, editable = false, schema, ...fields }: Omit<AuthorizeOptions, "waitTimeout">,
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
  { waitTimeout, ...options }: AuthorizeOptions,
): Promise<Approval<Arguments>> {
  const { signal, schema } = options;
  const asker = new Asker(transport, { waitTimeout, signal });
  checkArguments(args);
  const typed = schema && !isJsonSchema(schema) ? jsonSchemaOf(schema) : undefined;
  const called = structuredClone(withDefaults(args, typed));
  const validator = validatorOf(schema);
  const check = checkOfEdits(
    called,
    async (edit) => (await validator?.validate(edit))?.issues ?? [],
  );
  let answer: Answer;
  try {
    answer = answerOf(
      await asker.outcome(await asker.ask(approvalOf(name, called, options)), check),
    );
  } catch (error) {
    if (!options.idempotencyKey) await asker.withdraw().catch(() => {}); // `error` says more
    throw error;
  }
  const approved = withTypesOf(called, approvalIn(answer).arguments);
  await redeem(
    transport,
    answer.request_id,
    { name, arguments: answer.arguments ?? {} },
    { signal },
  );
  return { ...answer, arguments: approved };
}

export function gated<Arguments extends object, Result>(
  transport: Transport,
  run: (args: Arguments) => Result,
  { name = run.name, question, context, ...fixed }: GateOptions<Arguments>,
) {
  if (!name) throw invalid("This function has no name; give one as { name }.");
  if (run.length > 1) throw invalid(`${name} must take its arguments as one object.`);
  return async function (
    this: unknown,
    args: Arguments = {} as Arguments,
    options: CommonOptions = {},
  ): Promise<Awaited<Result>> {
    const text = (given: typeof question) => (typeof given === "function" ? given(args) : given);
    const all = { ...fixed, question: text(question), context: text(context), ...options };
    const approval = await authorize(transport, name, args, all);
    return await run.call(this, approval.arguments);
  };
}
