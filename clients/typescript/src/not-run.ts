import { AskHumanError } from "./errors.js";
import { word } from "./results.js";

/** The tool must not run. The message tells the model why. */
export class NotRun extends AskHumanError {}

/** What is wrong with this one call goes to the model. An outage or a bad key goes to the host. */
export function notRunIfRefused(error: unknown): never {
  if (!(error instanceof AskHumanError)) throw error;
  const { code, statusCode, message: detail } = error;
  if (code === "unclear_argument") throw new NotRun(word("not_asked", { detail }));
  const isOfTheCall = statusCode
    ? [409, 413].includes(statusCode)
    : code === "invalid" || code === "edit_mismatch";
  throw isOfTheCall ? new NotRun(word("not_run", { detail })) : error;
}
