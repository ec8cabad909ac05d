/** Makes one call, through restarts, proxy errors and rate limits. Every call is safe to repeat. */

import { AskHumanError, type Details, invalid } from "./errors.js";
import { dropVoidAnswers, isPlainObject, parse, stringify } from "./json.js";
import { storedLogin } from "./login.js";
import { deadlineIn, now, pause } from "./time.js";
import type { CallOptions, Request, TraceOptions } from "./types.js";

const POLL_SECONDS = 55; // under the 60 s after which proxies commonly hang up
export const LEAST_POLL_SECONDS = 0.25; // a server that is stopping lets each poll go at once
const RETRY_SECONDS = 20;
const FIRST_PAUSE_SECONDS = 0.05;
const LONGEST_PAUSE_SECONDS = 3;
const LEAST_PATIENCE_SECONDS = 3;
const PATIENCE_SECONDS = { call: 30, poll: 10, upload: 120 };

export interface ClientOptions {
  /** The service's address, with its sub-path if any. By default `ASKHUMAN_BASE_URL`. */
  baseUrl?: string | undefined;
  /** An agent key. By default `ASKHUMAN_API_KEY`, or else the one from `askhuman login`. */
  apiKey?: string | undefined;
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
  /** For how long a call other than a wait is retried during an outage. By default 20. */
  retrySeconds?: number | undefined;
}

export interface Call extends CallOptions, TraceOptions {
  /** Makes the call a POST. */
  body?: object;
  query?: Record<string, string | number | null | undefined>;
  key?: string;
  /** Makes the call a long poll, which the server may hold until this time. */
  pollUntil?: number;
  /** When to stop retrying. */
  deadline?: number;
  parse?: (text: string) => unknown;
}

/** A failure that may pass. */
export class Unavailable extends AskHumanError {
  retryAfter = 0;
}

export class Transport {
  readonly retrySeconds: number;
  /** By conversation and tool: the request that a person has just sent back, and when. */
  readonly sentBack = new Map<string, { id: string; at: number }>();
  readonly #url: string;
  readonly #authorization: string;
  readonly #fetch: NonNullable<ClientOptions["fetch"]>;

  constructor(options: ClientOptions) {
    if (typeof options !== "object") throw invalid("Give the options as { baseUrl, apiKey }.");
    const { baseUrl, apiKey, fetch: given, retrySeconds = RETRY_SECONDS, ...others } = options;
    // A misspelled address would send the question to the one in the environment.
    const [unknown] = Object.keys(others);
    if (unknown) {
      throw invalid(`${unknown} is not an option; there are baseUrl, apiKey, fetch, retrySeconds.`);
    }
    deadlineIn(retrySeconds, "retrySeconds");
    this.retrySeconds = retrySeconds;
    const url = baseUrl ?? variable("ASKHUMAN_BASE_URL");
    const givenKey = apiKey ?? variable("ASKHUMAN_API_KEY");
    const login = givenKey === undefined ? storedLogin() : undefined;
    this.#url = checkedUrl(required("baseUrl", url ?? login?.url, "ASKHUMAN_BASE_URL"));
    // A stored key goes only to the service that gave it.
    const stored = login?.url === this.#url ? login.key : undefined;
    const key = required("apiKey", givenKey ?? stored, "ASKHUMAN_API_KEY");
    this.#authorization = `Bearer ${headerValue("apiKey", key)}`;
    this.#fetch = (url, init) => (given ?? fetch)(url, init);
  }

  async send<Reply>(path: string, call: Call = {}): Promise<Reply> {
    const deadline = call.deadline ?? deadlineIn(this.retrySeconds);
    const init = this.#init(call);
    for (let step = FIRST_PAUSE_SECONDS; ; step = Math.min(2 * step, LONGEST_PAUSE_SECONDS)) {
      try {
        return (await this.#attempt(path, call, init, deadline)) as Reply;
      } catch (error) {
        if (!(error instanceof Unavailable) || now() >= deadline) throw error;
        const left = deadline - now();
        const delay = error.retryAfter + (step * (1 + Math.random())) / 2;
        await pause(Math.min(delay, left), call.signal);
        if (error.retryAfter > left) throw error;
      }
    }
  }

  #init({ body, key, traceparent, tracestate }: Call): RequestInit {
    const headers: Record<string, string> = { Authorization: this.#authorization };
    if (key !== undefined) headers["Idempotency-Key"] = headerValue("idempotencyKey", key);
    for (const [name, value] of Object.entries({ traceparent, tracestate })) {
      // The service ignores a bad one. Here, only one that no header could carry is left out.
      if (value && /^[ -~\t]{1,8192}$/.test(value)) headers[name] = value;
    }
    // Following a redirect would turn a POST into a GET, or send the question elsewhere.
    const init: RequestInit = { method: body ? "POST" : "GET", headers, redirect: "manual" };
    if (body instanceof FormData) return { ...init, body };
    if (body) headers["Content-Type"] = "application/json";
    return body ? { ...init, body: stringify(body) } : init;
  }

  async #attempt(path: string, call: Call, init: RequestInit, deadline: number): Promise<unknown> {
    const seconds = call.pollUntil === undefined ? undefined : pollSeconds(call.pollUntil);
    const url = this.#url + path + queryString({ ...call.query, seconds });
    const spare = Math.max(deadline - now() - (seconds ?? 0), LEAST_PATIENCE_SECONDS);
    const limit = (seconds ?? 0) + Math.min(patienceFor(call), spare);
    const { response, text } = await this.#exchange(url, init, limit, call.signal);
    if (!response.ok) throw this.#refusal(response, text);
    const reply = objectIn(text, call.parse);
    if (!reply) throw new AskHumanError(`The reply from ${this.#url} is not AskHuman's.`);
    dropVoidAnswers(reply);
    return reply;
  }

  async #exchange(url: string, init: RequestInit, seconds: number, outer?: AbortSignal) {
    outer?.throwIfAborted();
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error("no reply in time")), seconds * 1000);
    const signal = outer ? AbortSignal.any([outer, late.signal]) : late.signal;
    try {
      const response = await this.#fetch(url, { ...init, signal });
      return { response, text: await response.text() };
    } catch (error) {
      outer?.throwIfAborted();
      throw this.#unreachable(error);
    } finally {
      clearTimeout(timer);
    }
  }

  #unreachable(error: unknown): AskHumanError {
    // Node says only "fetch failed", and keeps the reason in `cause`.
    const reason: { message?: string; code?: unknown } = Object(Object(error).cause ?? error);
    const isUntrusted = /CERT|UNABLE_TO_VERIFY/.test(`${reason.code}`);
    const message = `Cannot reach AskHuman at ${this.#url}: ${reason.message || reason.code}.`;
    const details = { code: "unreachable", cause: error };
    return new (isUntrusted ? AskHumanError : Unavailable)(message, details);
  }

  #refusal({ status, headers }: Response, text: string): AskHumanError {
    const { detail, code } = objectIn(text) ?? {};
    const moved = headers.has("Location") ? `, to ${headers.get("Location")}` : "";
    const isOurs = typeof detail === "string" && typeof code === "string";
    const message = isOurs ? detail : `${this.#url} gave ${status}${moved}.`;
    const details: Details = { statusCode: status, code: isOurs ? code : "http_error" };
    if (status !== 408 && status !== 429 && status < 500) {
      return new AskHumanError(message, details);
    }
    const failure = new Unavailable(message, details);
    failure.retryAfter = Number(headers.get("Retry-After")?.match(/^\d+$/)?.[0] ?? 0);
    return failure;
  }
}

/** An id or name as one part of a path. */
export function segment(name: string): string {
  // A URL drops these, however they are escaped, and would name another resource.
  if (typeof name !== "string" || /^\.{0,2}$|\p{Surrogate}/u.test(name)) {
    throw invalid(`${JSON.stringify(name)} is not an id or name.`);
  }
  return encodeURIComponent(name);
}

export function requestPath(request: string | Request, verb = ""): string {
  const id = typeof request === "object" ? request?.id : request;
  return `/v1/requests/${segment(id)}${verb}`;
}

export function variable(name: string): string | undefined {
  const { process } = globalThis as { process?: { env: Record<string, string | undefined> } };
  return process?.env[name]?.trim() || undefined;
}

function required(name: string, given: string | undefined, variableName: string): string {
  const value = given?.trim();
  if (!value) throw invalid(`Give ${name}, or set ${variableName}.`);
  return value;
}

function checkedUrl(text: string): string {
  if (!URL.canParse(text) || !/^https?:\/\/[^/@?#]+(\/[^?#]*)?$/i.test(text)) {
    throw invalid("baseUrl must look like https://ask.example.com, with no password or query.");
  }
  return text.replace(/\/+$/, "");
}

/** UTF-8, a byte to a character, which is how `fetch` takes a header. */
function headerValue(name: string, text: string): string {
  if (typeof text !== "string" || !text || text !== text.trim() || /\p{Control}/u.test(text)) {
    throw invalid(`${name} must be one line of text, with no space at either end.`);
  }
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

function pollSeconds(until: number): number {
  return Math.ceil(Math.min(Math.max(until - now(), 0), POLL_SECONDS) * 1000) / 1000;
}

function patienceFor({ body, pollUntil }: Call): number {
  if (body instanceof FormData) return PATIENCE_SECONDS.upload;
  return PATIENCE_SECONDS[pollUntil === undefined ? "call" : "poll"];
}

function queryString(query: NonNullable<Call["query"]>): string {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  const text = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return text && `?${text}`;
}

function objectIn(text: string, read = parse) {
  try {
    const value = read(text);
    return isPlainObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
