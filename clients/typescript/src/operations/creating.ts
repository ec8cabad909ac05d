/** Sends a question, and the files that go with it. */

import { checkArguments } from "../arguments.js";
import { invalid } from "../errors.js";
import { MAX_ATTACHMENT_BYTES } from "../generated/limits.js";
import { jsonSchemaOf } from "../schemas.js";
import { type Call, type Transport, variable } from "../transport.js";
import type { Attachment, CallOptions, CreateOptions, Request, Upload } from "../types.js";

export type NewRequest = CreateOptions & { question: string };

/** The two ways of giving a question, as one. */
export function asked<Options extends object>(
  question: string | (Options & { question: string }),
  options?: Options,
): Options & { question: string } {
  if (Array.isArray(options)) throw invalid("Give the choices as { options: [...] }.");
  const whole =
    typeof question === "object" ? { ...question, ...options } : { question, ...options };
  return whole as Options & { question: string };
}

export async function create(
  transport: Transport,
  { idempotencyKey, signal, traceparent, tracestate, ...fields }: NewRequest,
  retries: Pick<Call, "deadline"> = {},
): Promise<Request> {
  const body = await bodyOf(transport, fields, { signal });
  const key = idempotencyKey ?? crypto.randomUUID();
  return transport.send("/v1/requests", { body, key, signal, traceparent, tracestate, ...retries });
}

/** A question as it is sent, with its files uploaded. */
export async function bodyOf(
  transport: Transport,
  { ...body }: Omit<NewRequest, "idempotencyKey" | "signal">,
  { signal }: CallOptions,
): Promise<object> {
  if (body.action?.arguments !== undefined) checkArguments(body.action.arguments);
  body.requested_by ??= variable("ASKHUMAN_REQUESTED_BY");
  if (body.form) body.form = jsonSchemaOf(body.form);
  if (Array.isArray(body.attachments)) {
    const ids = body.attachments.map((one) => attachmentId(transport, one, { signal }));
    body.attachments = await Promise.all(ids);
  }
  return body;
}

async function attachmentId(
  transport: Transport,
  given: Upload | Attachment | string,
  options: CallOptions,
): Promise<string> {
  if (typeof given !== "object" || !given) return given;
  return ("id" in given ? given : await upload(transport, given, options)).id;
}

export async function upload(
  transport: Transport,
  file: Upload,
  { signal }: CallOptions,
): Promise<Attachment> {
  const content = file instanceof Blob ? file : file?.content;
  if (!file?.name || !isContent(content)) {
    throw invalid("A file must be a File, or { name, content } with text or bytes.");
  }
  const blob = new Blob([content]);
  if (blob.size > MAX_ATTACHMENT_BYTES) {
    throw invalid(`${file.name} is over the limit of ${MAX_ATTACHMENT_BYTES >> 20} MB.`);
  }
  const body = new FormData();
  // A multipart header cannot carry every name, such as one with a quotation mark.
  body.set("name", file.name);
  body.set("file", blob, file.name);
  return transport.send("/v1/attachments", { body, signal });
}

/** A Blob would store anything else, such as a promise or a stream, as "[object ...]". */
function isContent(value: unknown): value is BlobPart {
  const isBytes = ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
  return isBytes || value instanceof Blob || typeof value === "string";
}
