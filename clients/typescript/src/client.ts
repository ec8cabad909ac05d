import { wait } from "./operations/answers.js";
import { createBatch, outcomes } from "./operations/batches.js";
import {
  cancelConversation,
  type MessagesOptions,
  messages,
  say,
  transcript,
} from "./operations/conversations.js";
import { asked, create, upload } from "./operations/creating.js";
import {
  type Approval,
  type AuthorizeOptions,
  authorize,
  type GateOptions,
  gated,
} from "./operations/gate.js";
import { redeem } from "./operations/redeeming.js";
import { approvalIn, outcome } from "./operations/waiting.js";
import { deadlineIn } from "./time.js";
import { type ClientOptions, requestPath, Transport } from "./transport.js";
import type {
  Answer,
  ApproveOptions,
  Asking,
  AskOptions,
  Attachment,
  BatchItem,
  CallOptions,
  ClarifyOptions,
  CommonOptions,
  CreateOptions,
  DecideOptions,
  FormOptions,
  KeyedOptions,
  ListOptions,
  Message,
  NotifyOptions,
  Recipient,
  Request,
  RequestPage,
  TraceOptions,
  Transcript,
  Upload,
  WaitOptions,
  Wire,
} from "./types.js";

const ATTEMPT_SECONDS = 30;

/**
 * Asks people questions through an AskHuman service.
 *
 * @example
 * const human = new AskHuman();
 * const answer = await human.decide("Which database?", { options: ["Postgres", "BigQuery"] });
 */
export class AskHuman {
  /** @internal */
  readonly transport: Transport;
  /** @internal Stands for the run in the keys of tool calls that name none. */
  readonly id: string = crypto.randomUUID();

  constructor(options: ClientOptions = {}) {
    this.transport = new Transport(options);
  }

  /** Asks, and waits for the answer. With a `form`, `Data` is the type of `answer.data`. */
  async ask<Data = unknown>(
    ...[question, options]: Asking<Omit<AskOptions, "form"> & FormOptions<Data>>
  ): Promise<Answer<Data>> {
    const { waitTimeout, ...fields } = asked(question, options);
    deadlineIn(waitTimeout); // refused before anyone is asked
    const { form, signal, traceparent, tracestate } = fields;
    const waiting = { waitTimeout, form, signal, traceparent, tracestate };
    return this.wait(await this.create(fields), waiting);
  }

  /** Asks what was meant. */
  async clarify<Data = unknown>(
    ...[question, options]: Asking<Omit<ClarifyOptions, "form"> & FormOptions<Data>>
  ): Promise<Answer<Data>> {
    return this.ask({ ...asked(question, options), kind: "clarification" });
  }

  /** Has a person choose; see `answer.selected_option`. */
  async decide(...[question, options]: Asking<DecideOptions>): Promise<Answer> {
    return this.ask({ ...asked(question, options), kind: "decision" });
  }

  /** Returns only on approval. A rejection throws `HumanRejected`, since any object is truthy. */
  async approve(...[question, options]: Asking<ApproveOptions>): Promise<Answer> {
    return approvalIn(await this.ask({ ...asked(question, options), kind: "approval" }));
  }

  /** Tells a person something that needs no answer. Returns after the first delivery attempt. */
  async notify(...[text, options]: Asking<NotifyOptions>): Promise<Request> {
    const fields = asked(text, options);
    const request = await this.create({ ...fields, kind: "notification" });
    if (!request.deliveries.length) return request;
    return this.transport.send(requestPath(request.id, "/wait"), {
      query: { until: "attempted" },
      pollUntil: deadlineIn(ATTEMPT_SECONDS),
      signal: fields.signal,
    });
  }

  /** Asks, without waiting. The same `idempotencyKey` and input give the same request again. */
  async create(...[question, options]: Asking<CreateOptions>): Promise<Request> {
    return create(this.transport, asked(question, options));
  }

  /** Asks up to 500 questions without waiting: all of them in order or, on an error, none. */
  createBatch(
    items: readonly BatchItem[],
    options: CallOptions & TraceOptions = {},
  ): Promise<Request[]> {
    return createBatch(this.transport, items, options);
  }

  /** The request as it stands. */
  async get(id: string | Request, { signal }: CallOptions = {}): Promise<Request> {
    return this.transport.send(requestPath(id), { signal });
  }

  /** The answer. Throws `HumanTimeout` or `HumanCancelled`; giving up leaves the request open. */
  wait<Data = unknown>(
    id: string | Request,
    options: WaitOptions & TraceOptions & FormOptions<Data> = {},
  ): Promise<Answer<Data>> {
    return wait(this.transport, id, options);
  }

  /** The request once it has ended, or as it stands when `waitTimeout` runs out. */
  outcome(id: string | Request, options: WaitOptions = {}): Promise<Request> {
    return outcome(this.transport, id, options);
  }

  /** The requests in order, once all have ended or as they stand when `waitTimeout` runs out. */
  outcomes(ids: readonly (string | Request)[], options: WaitOptions = {}): Promise<Request[]> {
    return outcomes(this.transport, ids, options);
  }

  /** Withdraws a request. It can be repeated, and fails if the request ended another way. */
  async cancel(id: string | Request, { reason, signal }: CancelOptions = {}): Promise<Request> {
    return this.transport.send(requestPath(id, "/cancel"), { body: { reason }, signal });
  }

  /** Spends an approval on the action that is about to run. It succeeds once for each key. */
  redeem(
    id: string | Request,
    name: string,
    args?: object | null,
    options: KeyedOptions = {},
  ): Promise<Request> {
    return redeem(this.transport, id, { name, arguments: args ?? {} }, options);
  }

  /**
   * Asks to run an action, and spends the approval. Then run it with `approval.arguments`.
   *
   * Anything but an approval throws. Giving up withdraws the request, since nothing could act on
   * its answer, unless an `idempotencyKey` lets a later call take it up again.
   */
  authorize<Arguments extends object>(
    name: string,
    args: Arguments,
    options: AuthorizeOptions = {},
  ): Promise<Approval<Arguments>> {
    return authorize(this.transport, name, args, options);
  }

  /**
   * Wraps a function, so that each call is authorized and runs with the approved arguments.
   *
   * @example
   * const refund = human.requireApproval(sendRefund, { name: "refund", editable: true });
   * await refund({ order: "A-17", amount: 120 });
   */
  requireApproval<Arguments extends object, Result>(
    run: (args: Arguments) => Result,
    options: GateOptions<Arguments> = {},
  ): Gated<Arguments, Result> {
    return gated(this.transport, run, options);
  }

  /** A page of this agent's requests, newest first. */
  listRequests({ signal, ...query }: ListOptions = {}): Promise<RequestPage> {
    return this.transport.send("/v1/requests", { query, signal });
  }

  /** The aliases that this agent may give as `recipient`. */
  async recipients({ signal }: CallOptions = {}): Promise<Recipient[]> {
    return (await this.transport.send<Wire["RecipientList"]>("/v1/recipients", { signal })).items;
  }

  /** Stores a file, for use in `attachments`. */
  upload(file: Upload, options: CallOptions = {}): Promise<Attachment> {
    return upload(this.transport, file, options);
  }

  /** A conversation's requests and messages, oldest first. */
  transcript(conversation: string, options: CallOptions = {}): Promise<Transcript> {
    return transcript(this.transport, conversation, options);
  }

  /** Withdraws all of a conversation's open requests, and gives those that this call withdrew. */
  cancelConversation(name: string, options: CancelOptions = {}): Promise<Request[]> {
    return cancelConversation(this.transport, name, options);
  }

  /**
   * What people write to this agent, in order. It ends after `waitTimeout` seconds of silence.
   *
   * A message comes again, also after a restart, until it is replied to or acknowledged, or the
   * loop goes on to the next.
   */
  messages(options: MessagesOptions = {}): AsyncGenerator<Message, void> {
    return messages(this.transport, options);
  }

  /** Answers a message, which also acknowledges it. */
  async reply(message: Message, text: string, options: KeyedOptions = {}): Promise<Message> {
    return say(this.transport, { text, reply_to: message.id }, options);
  }

  /** Says something in a conversation. It shows in the inbox, and pages nobody. */
  async say(conversation: string, text: string, options: KeyedOptions = {}): Promise<Message> {
    return say(this.transport, { text, conversation }, options);
  }

  /** Keeps a message, and those before it in its conversation, from coming again. */
  async acknowledge(
    { conversation, sequence }: Message,
    { signal }: CallOptions = {},
  ): Promise<void> {
    const query = { conversation, after: sequence, limit: 1 };
    await this.transport.send("/v1/messages", { query, pollUntil: deadlineIn(0), signal });
  }
}

export interface CancelOptions extends CallOptions {
  /** Shown to the person. */
  reason?: string | undefined;
}

export type Gated<Arguments, Result> = object extends Arguments
  ? (args?: Arguments, options?: CommonOptions) => Promise<Awaited<Result>>
  : (args: Arguments, options?: CommonOptions) => Promise<Awaited<Result>>;
