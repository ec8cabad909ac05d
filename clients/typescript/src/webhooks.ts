/** Checks callbacks and webhook notices, which follow Standard Webhooks. */

import { AskHumanError, invalid } from "./errors.js";
import { dropVoidAnswers, parse } from "./json.js";
import type { Message, Request } from "./types.js";

const TOLERANCE_SECONDS = 300;

interface Event<Type, Data> {
  /** The same on every attempt to deliver this event. */
  id: string;
  type: Type;
  timestamp: string;
  data: Data;
}

export type WebhookEvent =
  | Event<
      "request.created" | "request.reminder",
      { request: Request; reply_url: string; complete: boolean }
    >
  | Event<`channel.${string}`, { subject: string; text: string; url: string | null }>
  | Event<"message.created", { message: Message }>
  | Event<"request.answered" | "request.expired" | "request.cancelled", { request: Request }>;

/** The headers of a fetch `Request`, or of a request in Node's `http`. */
type AnyHeaders = Headers | Record<string, string | string[] | undefined>;

/** Gives the event, or throws unless `secret` signed these very bytes in the last five minutes. */
export async function verifyWebhook(
  body: string | Uint8Array | ArrayBuffer,
  headers: AnyHeaders,
  secret: string,
): Promise<WebhookEvent> {
  const key = await importSecret(secret);
  const text = textOf(body);
  const id = header(headers, "webhook-id");
  const timestamp = header(headers, "webhook-timestamp");
  const signed = new TextEncoder().encode(`${id}.${timestamp}.${text}`);
  const signatures = header(headers, "webhook-signature").matchAll(
    /(?<=^| )v1,([A-Za-z0-9+/]{43}=)/g,
  );
  const verdicts = Array.from(signatures, ([, signature = ""]) =>
    crypto.subtle.verify("HMAC", key, fromBase64(signature), signed),
  );
  if (!(await Promise.all(verdicts)).includes(true)) {
    throw unverified("The webhook's signature does not match this secret and body.");
  }
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS)) {
    throw unverified("The webhook's timestamp is more than five minutes from this clock.");
  }
  const event = parse(text) as WebhookEvent;
  dropVoidAnswers(event.data);
  return { ...event, id };
}

async function importSecret(secret: string): Promise<CryptoKey> {
  try {
    const bytes = fromBase64(secret.trim().replace(/^whsec_/, ""));
    const algorithm = { name: "HMAC", hash: "SHA-256" };
    return await crypto.subtle.importKey("raw", bytes, algorithm, false, ["verify"]);
  } catch (error) {
    throw invalid("secret must be the signing secret, which starts with whsec_.", error);
  }
}

function textOf(body: string | Uint8Array | ArrayBuffer): string {
  try {
    return typeof body === "string" ? body : new TextDecoder().decode(body);
  } catch (error) {
    throw invalid("body must be the text or bytes that were sent, not parsed JSON.", error);
  }
}

function header(headers: AnyHeaders, name: string): string {
  const entries = Symbol.iterator in headers ? [...(headers as Headers)] : Object.entries(headers);
  const value = entries.find(([key]) => key.toLowerCase() === name)?.[1];
  if (!value) throw unverified(`The ${name} header is missing.`);
  return [value].flat().join(" ");
}

function fromBase64(text: string) {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

function unverified(message: string): AskHumanError {
  return new AskHumanError(message, { code: "bad_callback" });
}
