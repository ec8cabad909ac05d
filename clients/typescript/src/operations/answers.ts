/** Gives a request's answer, in the agent's own type if its form has one. */

import { HumanTimeout } from "../errors.js";
import { isJsonSchema, validatorOf } from "../schemas.js";
import { type Transport, Unavailable } from "../transport.js";
import type { Answer, FormOptions, Request, TraceOptions, WaitOptions } from "../types.js";
import { Asker } from "./asker.js";
import { mismatch } from "./corrections.js";
import { answerOf } from "./waiting.js";

export async function wait<Data>(
  transport: Transport,
  asked: string | Request,
  { form, ...options }: WaitOptions & TraceOptions & FormOptions<Data>,
): Promise<Answer<Data>> {
  const validator = validatorOf(form);
  const check = async (data: unknown) => (await validator?.validate(data))?.issues ?? [];
  const request = await new Asker(transport, options).outcome(asked, check).catch((error) => {
    if (!(error instanceof Unavailable)) throw error;
    const id = typeof asked === "string" ? asked : asked.id;
    throw new HumanTimeout(id, false, error);
  });
  const answer = answerOf<Data>(request);
  if (!form || !validator || isJsonSchema(form)) return answer;
  const parsed = await validator.validate(answer.data);
  if (parsed.issues) throw mismatch(request, parsed.issues);
  return { ...answer, data: parsed.value as Data };
}
