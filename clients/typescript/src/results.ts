/** What a model is told about a request, in the same words as the Python tools use. */

import { RESPONSE_FIELDS, WORDING } from "./generated/tools.js";
import { stringify } from "./json.js";
import type { Answer, Request } from "./types.js";

const UNANSWERED = ["pending", "notified", "expired", "cancelled"] as const;

export interface ToolResult {
  id?: string;
  status: Request["status"] | "error";
  /** What the status means, and what the model should do next. */
  message: string;
  response?: Partial<Answer> | null;
  next_tool?: "wait_for_human";
  cancellation?: Request["cancellation"];
}

export function word(key: keyof typeof WORDING, values: Record<string, string>): string {
  return WORDING[key].replace(/\{(\w+)\}/g, (_, name: string) => values[name] ?? "");
}

function outcomeOf(request: Request): keyof typeof WORDING {
  const { response, cancellation, status, unreached } = request;
  if (request.revoked_at) return "revoked";
  if (response) {
    if (response.approved === null) return "answered";
    if (response.approved) return response.edited ? "edited" : "approved";
    return response.repeat_of ? "repeated" : "rejected";
  }
  if (cancellation?.by === "person") return cancellation.question ? "sent_back" : "dismissed";
  if (status === "pending" && unreached) return "unreached";
  return UNANSWERED.find((known) => known === status) ?? "unknown";
}

export function messageFor(request: Request): string {
  const { id, response, cancellation } = request;
  const message = word(outcomeOf(request), {
    id,
    respondent: response?.respondent ?? "",
    arguments: stringify(response?.arguments ?? null),
  });
  const hasNote = response?.approved != null && response.answer !== response.selected_option;
  const reason = hasNote ? response.answer : cancellation?.reason;
  if (!reason || request.revoked_at) return message;
  if (cancellation?.question) return `${message} ${word("question", { reason })}`;
  return `${message} ${word(response && response.approved !== false ? "note" : "reason", { reason })}`;
}

export function resultFor(request: Request): ToolResult {
  const { id, status, response, cancellation } = request;
  return {
    id,
    status,
    message: messageFor(request),
    response: response && !request.revoked_at ? essentials(response) : null,
    ...(status === "pending" && { next_tool: "wait_for_human" }),
    ...(cancellation && { cancellation }),
  };
}

function essentials(response: Answer): Partial<Answer> {
  const told = RESPONSE_FIELDS.filter((name) =>
    name === "edited" ? response.edited : response[name] !== null,
  );
  // Hosts pass a result to JSON.stringify, which throws on a bigint.
  const entries = told.map((name) => [name, response[name]]);
  const text = JSON.stringify(Object.fromEntries(entries), (_, value) =>
    typeof value === "bigint" ? `${value}` : value,
  );
  return JSON.parse(text);
}

export function errorResult(detail: string): ToolResult {
  return { status: "error", message: word("error", { detail }) };
}
