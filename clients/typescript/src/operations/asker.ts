/** Sees a request through to an answer that the agent can use. */

import { AskHumanError } from "../errors.js";
import { callKey } from "../keys.js";
import { onStopping } from "../shutdown.js";
import { deadlineIn, now } from "../time.js";
import { requestPath, type Transport } from "../transport.js";
import type { Request, TraceOptions, WaitOptions } from "../types.js";
import { after, type Check, problemsWith, questionAgain } from "./corrections.js";
import { create, type NewRequest } from "./creating.js";
import { outcome } from "./waiting.js";

const REVISING_SECONDS = 600;

const placeOf = ({ conversation, action }: NewRequest | Request) =>
  JSON.stringify([conversation ?? null, action?.name]);

/** Asks on behalf of one caller, who waits for `waitTimeout` in all. */
export class Asker {
  readonly #transport: Transport;
  readonly #signal: AbortSignal | undefined;
  #timeLeft: number | null | undefined;
  #trace: TraceOptions; // for corrections, since the service does not give it back
  #open: Request | undefined;
  #unconfirmed: NewRequest | undefined;

  constructor(transport: Transport, options: WaitOptions & TraceOptions) {
    const { waitTimeout, signal, traceparent, tracestate } = options;
    deadlineIn(waitTimeout); // refused before anyone is asked
    this.#transport = transport;
    this.#signal = signal;
    this.#timeLeft = waitTimeout;
    this.#trace = { traceparent, tracestate };
  }

  /** A tool whose schema the service refuses is asked about without editing. */
  async ask(given: NewRequest): Promise<Request> {
    const question = this.#threaded(given);
    const { action, idempotencyKey, traceparent, tracestate } = question;
    this.#trace = { traceparent, tracestate };
    try {
      return await this.#create(question);
    } catch (error) {
      const isRefused = error instanceof AskHumanError && error.statusCode === 422;
      if (!action || !isRefused || !error.message.startsWith("action.schema")) throw error;
    }
    return this.#create({
      ...question,
      action: { ...action, editable: false, schema: null },
      // A replay tries the first key again, with the input that was refused.
      idempotencyKey: idempotencyKey && (await callKey(idempotencyKey, null, "not editable", null)),
    });
  }

  /**
   * The next call of a tool that was sent back is its revision. One with a key is left to the
   * service, since a replay must send the same input.
   */
  #threaded(question: NewRequest): NewRequest {
    const earlier = this.#transport.sentBack.get(placeOf(question));
    if (!earlier || question.idempotencyKey) return question;
    this.#transport.sentBack.delete(placeOf(question));
    if (now() - earlier.at >= REVISING_SECONDS) return question;
    return { ...question, follows: question.follows ?? earlier.id };
  }

  async #create(question: NewRequest): Promise<Request> {
    this.#signal?.throwIfAborted();
    const idempotencyKey = question.idempotencyKey ?? crypto.randomUUID();
    this.#unconfirmed = { ...question, idempotencyKey, signal: undefined };
    this.#open = await create(this.#transport, { ...this.#unconfirmed, signal: this.#signal });
    this.#unconfirmed = undefined;
    return this.#open;
  }

  /** As the client's `outcome`, but the person is asked again about what `check` finds wrong. */
  async outcome(asked: string | Request, check?: Check): Promise<Request> {
    const first = await this.#outcome(asked);
    let request = first;
    for (let tries = 1; ; tries++) {
      const problems = await problemsWith(request, check);
      if (!problems.length) return request;
      const question = await questionAgain(request, problems, tries);
      const again = await this.ask({ ...question, ...this.#trace });
      request = after(first, await this.#outcome(again));
    }
  }

  async #outcome(asked: string | Request): Promise<Request> {
    const started = now();
    const options = { waitTimeout: this.#timeLeft, signal: this.#signal };
    const request = await outcome(this.#transport, asked, options);
    this.#timeLeft &&= Math.max(0, this.#timeLeft - (now() - started));
    if (["answered", "expired", "cancelled"].includes(request.status)) this.#open = undefined;
    if (request.action && request.cancellation?.question) {
      this.#transport.sentBack.set(placeOf(request), { id: request.id, at: now() });
    }
    return request;
  }

  /** For a request that no later call could take up, so that nobody answers in vain. */
  withdrawingOnFailure<T>(work: () => Promise<T>): Promise<T> {
    return onStopping(
      () => this.#withdraw(true),
      () =>
        work().catch(async (error) => {
          await this.#withdraw(this.#signal?.aborted ?? false).catch(() => {}); // `error` says more
          throw error;
        }),
    );
  }

  async #withdraw(wasInterrupted: boolean): Promise<void> {
    const oneTry = { deadline: deadlineIn(0) };
    // An interrupted call may have been stored, and repeating it gives the id.
    if (this.#unconfirmed && wasInterrupted) {
      this.#open = await create(this.#transport, this.#unconfirmed, oneTry);
    }
    if (!this.#open) return;
    const body = { reason: "The agent stopped waiting." };
    await this.#transport.send(requestPath(this.#open, "/cancel"), { body, ...oneTry });
  }
}
