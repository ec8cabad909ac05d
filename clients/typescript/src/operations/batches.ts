/** Asks many questions in one call, and waits for them all. */

import { invalid } from "../errors.js";
import { deadlineIn, now } from "../time.js";
import { requestPath, type Transport } from "../transport.js";
import type { BatchItem, CallOptions, Request, TraceOptions, WaitOptions, Wire } from "../types.js";
import { bodyOf } from "./creating.js";
import { outcome } from "./waiting.js";

export async function createBatch(
  transport: Transport,
  given: readonly BatchItem[],
  { signal, traceparent, tracestate }: CallOptions & TraceOptions,
): Promise<Request[]> {
  if (!Array.isArray(given)) throw invalid("items must be an array of questions.");
  const items = [];
  for (const item of given) {
    const { idempotencyKey, ...fields } =
      typeof item === "object" && item ? item : { question: item, idempotencyKey: undefined };
    const body = await bodyOf(transport, fields, { signal });
    items.push({ ...body, idempotency_key: idempotencyKey ?? crypto.randomUUID() });
  }
  if (!items.length) return [];
  const call = { body: { items }, signal, traceparent, tracestate };
  return (await transport.send<Wire["RequestBatch"]>("/v1/requests/batch", call)).items;
}

export async function outcomes(
  transport: Transport,
  requests: readonly (string | Request)[],
  { waitTimeout, signal }: WaitOptions,
): Promise<Request[]> {
  const deadline = deadlineIn(waitTimeout);
  const found: Request[] = [];
  for (const request of requests) {
    const left = deadline - now();
    const options = { waitTimeout: Number.isFinite(left) ? left : null, signal };
    found.push(
      left > 0
        ? await outcome(transport, request, options)
        : await transport.send(requestPath(request), { signal }),
    );
  }
  return found;
}
