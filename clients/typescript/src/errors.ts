import type { Answer, Request } from "./types.js";

export interface Details {
  statusCode?: number | undefined;
  code?: string | undefined;
  requestId?: string | undefined;
  cause?: unknown;
}

/** Everything that this package throws, apart from the reason of an aborted signal. */
export class AskHumanError extends Error {
  override name = "AskHumanError";
  /** The HTTP status, if the service replied. */
  readonly statusCode: number | undefined;
  /** A stable word for the cause, such as `already_redeemed`. */
  readonly code: string | undefined;
  readonly requestId: string | undefined;

  constructor(message: string, details: Details = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.statusCode = details.statusCode;
    this.code = details.code;
    this.requestId = details.requestId;
  }
}

/** Nobody answered. Unless `expired`, only `waitTimeout` ran out and the request is still open. */
export class HumanTimeout extends AskHumanError {
  override name = "HumanTimeout";
  declare readonly requestId: string;
  readonly expired: boolean;

  constructor(requestId: string, expired: boolean, cause?: unknown) {
    const what = expired ? "expired without an answer" : "was not answered in the time given";
    super(`Request ${requestId} ${what}.`, { requestId, cause });
    this.expired = expired;
  }
}

/** The agent withdrew the request, or a person dismissed it or sent it back. Nobody decided. */
export class HumanCancelled extends AskHumanError {
  override name = "HumanCancelled";
  declare readonly requestId: string;
  readonly cancellation: Request["cancellation"];
  /** What the person wants to know, if they sent it back. Ask again with `follows`. */
  readonly question: string | undefined;

  constructor({ id, cancellation }: Request) {
    const reason = cancellation?.reason ? `: ${cancellation.reason}` : ".";
    const verb = cancellation?.by === "person" ? "dismissed" : "cancelled";
    const sentBack = "sent back with a question, which you must answer before you ask again";
    super(`Request ${id} was ${cancellation?.question ? sentBack : verb}${reason}`, {
      requestId: id,
    });
    this.question = cancellation?.question ? cancellation.reason : undefined;
    this.cancellation = cancellation;
  }
}

/** A person or a rule said no. `answer.answer` holds the reason. */
export class HumanRejected extends AskHumanError {
  override name = "HumanRejected";
  declare readonly requestId: string;
  readonly answer: Answer;

  constructor(answer: Answer) {
    const reason = answer.answer === answer.selected_option ? "." : `: ${answer.answer}`;
    super(`Rejected by ${answer.respondent}${reason}`, { requestId: answer.request_id });
    this.answer = answer;
  }
}

/** Input that was refused before anything was sent. */
export function invalid(message: string, cause?: unknown): AskHumanError {
  return new AskHumanError(message, { code: "invalid", cause });
}
