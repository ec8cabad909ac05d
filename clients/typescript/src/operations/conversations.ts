/** Reads conversations, and what people write to an agent. */

import { deadlineIn, now, pause } from "../time.js";
import { LEAST_POLL_SECONDS, segment, type Transport } from "../transport.js";
import type {
  CallOptions,
  KeyedOptions,
  Message,
  Request,
  RequestPage,
  Transcript,
  WaitOptions,
  Wire,
} from "../types.js";

export interface MessagesOptions extends WaitOptions {
  /** Only this conversation's messages. */
  conversation?: string | undefined;
}

function conversationPath(name: string, verb = ""): string {
  return `/v1/conversations/${segment(name)}${verb}`;
}

export async function transcript(
  transport: Transport,
  name: string,
  { signal }: CallOptions,
): Promise<Transcript> {
  const page = (cursor?: string) =>
    transport.send<Transcript>(conversationPath(name), { query: { cursor }, signal });
  let whole = await page();
  while (whole.next_cursor) {
    const { items, next_cursor } = await page(whole.next_cursor);
    whole = { ...whole, items: [...items, ...whole.items], next_cursor };
  }
  return whole;
}

export async function cancelConversation(
  transport: Transport,
  conversation: string,
  { reason, signal }: CallOptions & { reason?: string | undefined },
): Promise<Request[]> {
  const path = conversationPath(conversation, "/cancel");
  const call = { body: { reason }, signal };
  const withdrawn = await transport.send<Wire["WithdrawnRequests"]>(path, call);
  const ids = new Set(withdrawn.ids);
  let { items: found, next_cursor: cursor } = withdrawn;
  while (cursor && found.length < ids.size) {
    const query = { status: "cancelled", conversation, limit: 200, cursor };
    const earlier: RequestPage = await transport.send("/v1/requests", { query, signal });
    found = [...earlier.items.filter(({ id }) => ids.has(id)).reverse(), ...found];
    cursor = earlier.next_cursor;
  }
  return found;
}

export async function* messages(
  transport: Transport,
  { conversation, waitTimeout, signal }: MessagesOptions,
): AsyncGenerator<Message, void> {
  let deadline = deadlineIn(waitTimeout);
  let after = 0;
  for (;;) {
    const started = now();
    // One at a time, since `after` acknowledges everything up to it.
    const query = { conversation, after, limit: 1 };
    const worthTrying = Math.max(deadline, deadlineIn(transport.retrySeconds));
    const call = { query, pollUntil: deadline, deadline: worthTrying, signal };
    const [message] = (await transport.send<Wire["MessageBatch"]>("/v1/messages", call)).items;
    if (message) {
      after = message.sequence;
      yield message;
      deadline = deadlineIn(waitTimeout);
    } else if (now() >= deadline) {
      return;
    } else {
      await pause(Math.min(started + LEAST_POLL_SECONDS, deadline) - now(), signal);
    }
  }
}

export function say(
  transport: Transport,
  body: Wire["AgentMessage"],
  { idempotencyKey, signal }: KeyedOptions,
): Promise<Message> {
  return transport.send("/v1/messages", {
    body,
    key: idempotencyKey ?? crypto.randomUUID(),
    signal,
  });
}
