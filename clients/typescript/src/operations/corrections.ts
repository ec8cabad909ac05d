/** Sends an answer back for correction when the agent's own types refuse it. */

import { AskHumanError } from "../errors.js";
import { CORRECTIONS } from "../generated/tools.js";
import { canonical, isPlainObject } from "../json.js";
import { callKey } from "../keys.js";
import { objectOf, type Problem } from "../schemas.js";
import type { JsonObject, Request } from "../types.js";
import type { NewRequest } from "./creating.js";

const { LEAD, END, MAX_TRIES, LEAST_SECONDS, MAX_LISTED, MAX_MESSAGE_CHARACTERS } = CORRECTIONS;

const SECRET_NAME =
  /pass_?(w(or)?d|phrase)|secret|credential|authorization|cookie|token|(api|access|private|signing|encryption)[ _-]?key/i;

/** Given a form's data, or edited arguments. */
export type Check = (value: JsonObject) => Promise<readonly Problem[]>;

export async function problemsWith({ response }: Request, check?: Check) {
  const value = response?.edited ? response.arguments : response?.data;
  return check && isPlainObject(value) ? check(value) : [];
}

/** A corrected request, whose arguments count as edited if they are not the first one's. */
export function after({ action }: Request, latest: Request): Request {
  if (!action || !latest.response?.arguments) return latest;
  const edited = canonical(latest.response.arguments) !== canonical(action.arguments);
  return { ...latest, response: { ...latest.response, edited } };
}

/**
 * The same question, with what the person entered and what is wrong with it.
 *
 * It depends only on the request and the problems, so a restarted agent asks nobody twice.
 */
export async function questionAgain(
  request: Request,
  problems: readonly Problem[],
  tries: number,
): Promise<NewRequest> {
  const { response, action, form } = request;
  if (!response || tries >= MAX_TRIES || response.source === "policy") {
    throw mismatch(request, problems);
  }
  const kept = CORRECTIONS.QUESTION_FIELDS.map((name) => [name, request[name]]);
  const left = (Date.parse(`${request.expires_at}`) - Date.parse(response.timestamp)) / 1000;
  const lines = problems.slice(0, MAX_LISTED).map((one) => described(one));
  if (response.answer && response.answer !== response.selected_option) {
    lines.push(
      `${CORRECTIONS.NOTE_AGAIN} ${oneLine(response.answer, CORRECTIONS.MAX_NOTE_CHARACTERS)}`,
    );
  }
  const question = {
    ...Object.fromEntries(kept),
    context: contextOf(request.context, lines),
    form: form && marked(form, problems, objectOf(response.data)),
    action: action && {
      ...action,
      arguments: response.arguments,
      schema: action.schema && marked(action.schema, problems, {}),
    },
    timeout_seconds:
      request.timeout_seconds &&
      Math.min(Math.max(Math.round(left), LEAST_SECONDS), request.timeout_seconds),
  };
  return { ...question, idempotencyKey: await callKey(request.id, null, "again", question) };
}

export function mismatch({ id, action }: Request, problems: readonly Problem[]): AskHumanError {
  const [what, code] = action ? ["edit", "edit_mismatch"] : ["answer", "form_mismatch"];
  const causes = problems.map((one) => described(one)).join("; ");
  const message = `The person's ${what} cannot be used: ${causes.replace(/\.$/, "")}.`;
  return new AskHumanError(message, { code, requestId: id });
}

function placeOf({ path = [] }: Problem): string[] {
  return path.map((step) => String(typeof step === "object" ? step.key : step));
}

function described(problem: Problem, place = placeOf(problem)): string {
  const text = place.length ? `${place.join(".")}: ${problem.message}` : problem.message;
  return oneLine(text, MAX_MESSAGE_CHARACTERS);
}

function oneLine(text: string, most: number): string {
  return [...text.replace(/\s+/g, " ")].slice(0, most).join("");
}

function contextOf(earlier: string, lines: readonly string[]): string {
  const own = earlier.startsWith(LEAD) ? earlier.split(END).slice(1).join(END) : earlier;
  const items = lines.map((line) => `- ${line.replace(/[\\`*[\]<>~&]|\b_|_\b/g, "\\$&")}`);
  return [LEAD, "", ...items].join("\n") + (own && END + own);
}

/** The schema with each field's error, and with what was entered as its default. */
function marked(schema: JsonObject, problems: readonly Problem[], entered: JsonObject): JsonObject {
  const kept = objectOf(withoutSecrets(entered));
  const fields = Object.entries(objectOf(schema.properties)).map(([name, field]) => {
    if (!isPlainObject(field)) return [name, field];
    const here = problems.filter((one) => placeOf(one)[0] === name);
    const errors = here.map((one) => described(one, placeOf(one).slice(1)));
    const value = field.writeOnly || !Object.hasOwn(kept, name) ? undefined : kept[name];
    if (Object.hasOwn(entered, name) && canonical(value ?? null) !== canonical(entered[name])) {
      errors.push(CORRECTIONS.ENTER_AGAIN);
    }
    const error = errors.slice(0, 3).join("; ") || undefined;
    return [name, { ...field, ...(value !== undefined && { default: value }), "x-error": error }];
  });
  return fields.length ? { ...schema, properties: Object.fromEntries(fields) } : schema;
}

/** A form, unlike its answer, is shown to everyone who is asked. */
function withoutSecrets(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutSecrets);
  if (!isPlainObject(value)) return value;
  const shown = Object.entries(value).filter(([name]) => !SECRET_NAME.test(name));
  return Object.fromEntries(shown.map(([name, child]) => [name, withoutSecrets(child)]));
}
