/** Waits for a request to end, and says what its ending means. */

import { AskHumanError, HumanCancelled, HumanRejected, HumanTimeout } from "../errors.js";
import { deadlineIn, now, pause } from "../time.js";
import { LEAST_POLL_SECONDS, requestPath, type Transport, Unavailable } from "../transport.js";
import type { Answer, Request, WaitOptions } from "../types.js";

export async function outcome(
  transport: Transport,
  asked: string | Request,
  { waitTimeout, signal }: WaitOptions,
): Promise<Request> {
  const deadline = deadlineIn(waitTimeout);
  let request: Request =
    typeof asked === "object" && asked
      ? asked
      : await transport.send(requestPath(asked), { deadline, signal });
  while (request.status === "pending" && now() < deadline) {
    const started = now();
    request = await poll(transport, request, deadline, signal);
    const rest = Math.min(started + LEAST_POLL_SECONDS, deadline) - now();
    if (request.status === "pending") await pause(rest, signal);
  }
  return request;
}

async function poll(transport: Transport, request: Request, until: number, signal?: AbortSignal) {
  // Past the request's own deadline, an outage is no longer worth sitting out.
  const left = request.expires_at ? (Date.parse(request.expires_at) - Date.now()) / 1000 : null;
  const worthTrying = deadlineIn(left && Math.max(left, 0)) + transport.retrySeconds;
  const call = { pollUntil: until, deadline: Math.min(until, worthTrying), signal };
  try {
    return await transport.send<Request>(requestPath(request.id, "/wait"), call);
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    if (until <= worthTrying) return request;
    const { message, statusCode, code } = error;
    throw new AskHumanError(message, { statusCode, code, requestId: request.id, cause: error });
  }
}

/** The request's answer, or the error that says why it has none. */
export function answerOf<Data>(request: Request): Answer<Data> {
  if (request.status === "cancelled") throw new HumanCancelled(request);
  if (request.status === "notified") {
    throw new AskHumanError("A notification takes no answer.", { requestId: request.id });
  }
  if (request.status === "pending" || request.status === "expired") {
    throw new HumanTimeout(request.id, request.status === "expired");
  }
  if (request.status !== "answered" || !request.response) {
    const message = `The request has the unknown status ${request.status}; upgrade the client.`;
    throw new AskHumanError(message, { code: "unknown_status", requestId: request.id });
  }
  if (request.revoked_at) {
    const message = "A person took this approval back; do not do this.";
    throw new AskHumanError(message, { code: "approval_revoked", requestId: request.id });
  }
  return request.response as Answer<Data>;
}

export function approvalIn(answer: Answer): Answer {
  if (answer.approved !== true) throw new HumanRejected(answer);
  return answer;
}
