import type { components } from "./generated/wire.js";
import type { StandardSchema } from "./schemas.js";

export type Wire = components["schemas"];
export type JsonObject = Record<string, unknown>;

export type Request = Wire["Request"];
export type RequestPage = Wire["RequestPage"];
export type Recipient = Wire["Recipient"];
export type Message = Wire["Message"];
export type Transcript = Wire["Transcript"];
export type Attachment = Wire["Attachment"];

/** `Data` is the type of the answer to a form. */
export type Answer<Data = unknown> = Omit<Wire["Answer"], "data"> & { data: Data };

/** A file to upload. A `File` is one already. */
export type Upload = (Blob & { name: string }) | { name: string; content: Content };
type Content = string | Uint8Array | ArrayBuffer | Blob;

type OrUndefined<T> = { [Key in keyof T]: T[Key] | undefined };

/** A question's fields in their wire spelling, apart from its text. */
export interface QuestionFields
  extends OrUndefined<Omit<Wire["Question"], "question" | "options" | "form" | "attachments">> {
  options?: readonly string[] | undefined;
  /** A Zod schema or a JSON Schema for a typed answer, which comes back as `answer.data`. */
  form?: object | null | undefined;
  /** Files to upload, or the ids of files that were uploaded before. */
  attachments?: readonly (Upload | Attachment | string)[] | undefined;
}

export interface FormOptions<Data> {
  /** An answer that a Zod schema refuses goes back to the person, as a new request. */
  form?: StandardSchema<Data> | object | null | undefined;
}

export interface CallOptions {
  /** Aborts the call. A request that was already created stays open. */
  signal?: AbortSignal | undefined;
}

export interface KeyedOptions extends CallOptions {
  /** Makes the call safe to repeat, also from another process. Random by default. */
  idempotencyKey?: string | undefined;
}

export interface WaitOptions extends CallOptions {
  /** How many seconds to wait; by default, until the request ends. */
  waitTimeout?: number | null | undefined;
}

/** W3C trace context, which the service passes on in the request's callback. */
export interface TraceOptions {
  traceparent?: string | undefined;
  tracestate?: string | undefined;
}

export interface CreateOptions extends QuestionFields, KeyedOptions, TraceOptions {}
export interface AskOptions extends CreateOptions, WaitOptions {}

/** One question of a batch. */
export type BatchItem =
  string | (Omit<CreateOptions, "signal" | keyof TraceOptions> & { question: string });

type Choosing = "options" | "allow_other";

/** The options that every kind of question takes. */
export type CommonOptions = Omit<AskOptions, "kind" | "action" | "form" | Choosing>;
export type NotifyOptions = Omit<CommonOptions, "waitTimeout" | "callback_url">;
export type ClarifyOptions = CommonOptions & Pick<AskOptions, "form" | Choosing>;
export type DecideOptions = CommonOptions &
  Pick<AskOptions, Choosing> & { options: readonly string[] };
export type ApproveOptions = CommonOptions & Pick<AskOptions, "action">;

export interface ListOptions extends CallOptions {
  status?: Request["status"] | undefined;
  conversation?: string | undefined;
  limit?: number | undefined;
  cursor?: string | null | undefined;
}

/** A question is given as text and options, or as one object that holds both. */
export type Asking<Options> =
  | [question: Options & { question: string }]
  | (object extends Options
      ? [question: string, options?: Options]
      : [question: string, options: Options]);
