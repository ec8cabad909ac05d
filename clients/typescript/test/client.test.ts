import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { AskHuman, HumanCancelled, HumanRejected } from "askhuman";
import { z } from "zod";
import { answer, answering, human, newName, opened, requestsIn } from "./support.js";

test("a question is given as text and options, or as one object", async () => {
  const conversation = newName();
  const options = ["Postgres", "BigQuery"] as const;
  const reply = { selected_option: "Postgres" };
  for (const call of [
    () => human.decide("Which database?", { options, conversation }),
    () => human.decide({ question: "Which database?", options, conversation }),
  ]) {
    assert.equal((await answering(conversation, reply, call())).selected_option, "Postgres");
  }
});

test("a rejection throws, with its reason", async () => {
  const conversation = newName();
  const asked = human.approve("Deploy?", { conversation });
  const reply = { approved: false, answer: "use staging" };
  await assert.rejects(
    answering(conversation, reply, asked),
    (error) => error instanceof HumanRejected && error.answer.answer === "use staging",
  );
});

test("an expiry, a cancellation and a wait that ran out are told apart", async () => {
  await assert.rejects(human.ask("Soon?", { timeout_seconds: 0.05 }), { expired: true });
  const { id } = await human.create("Later?");
  const ranOut = { name: "HumanTimeout", expired: false, requestId: id };
  await assert.rejects(human.wait(id, { waitTimeout: 0.05 }), ranOut);
  await human.cancel(id, { reason: "no longer needed" });
  await assert.rejects(
    human.wait(id),
    (error) => error instanceof HumanCancelled && /no longer needed/.test(error.message),
  );
});

test("a wait of no time still gives an answer that is there", async () => {
  const request = await human.create("Ready?");
  await answer(request, { answer: "yes" });
  assert.equal((await human.wait(request.id, { waitTimeout: 0 })).answer, "yes");
});

test("aborting throws the signal's reason and leaves the request open", async () => {
  const conversation = newName();
  const controller = new AbortController();
  const asked = human.ask("Anyone?", { conversation, signal: controller.signal });
  const { id } = await opened(conversation);
  controller.abort(new RangeError("enough"));
  await assert.rejects(asked, RangeError);
  await assert.rejects(
    human.ask("Again?", { conversation, signal: controller.signal }),
    RangeError,
  );
  assert.deepEqual(
    (await requestsIn(conversation)).map((one) => [one.id, one.status]),
    [[id, "pending"]],
  );
});

test("one client and one signal serve many waits at once", async () => {
  const warnings: Error[] = [];
  process.on("warning", (warning) => warnings.push(warning));
  const { signal } = new AbortController();
  const numbers = Array.from({ length: 30 }, (_, n) => `${n}`);
  const requests = await Promise.all(numbers.map((n) => human.create(n)));
  const answers = Promise.all(requests.map((request) => human.wait(request, { signal })));
  for (const request of requests) await answer(request, { answer: request.question });
  assert.deepEqual(
    (await answers).map((one) => one.answer),
    numbers,
  );
  assert.deepEqual(warnings, []);
});

test("a form from Zod gives typed data", async () => {
  const conversation = newName();
  const Plan = z.object({ replicas: z.int().min(1), region: z.enum(["eu", "us"]).nullable() });
  const form = z.toJSONSchema(Plan);
  const asked = human.ask<z.infer<typeof Plan>>("Plan?", { form, conversation });
  const { data } = await answering(conversation, { data: { replicas: 3, region: null } }, asked);
  assert.deepEqual([data.replicas + 1, data.region], [4, null]);
});

test("files are uploaded with the question, and a repeat finds the same request", async () => {
  const stored = await human.upload({ name: "größe.log", content: "é" });
  assert.deepEqual([stored.name, stored.size], ["größe.log", 2]);
  const bytes = new Uint8Array([0, 255]);
  const attachments = [stored, new File([bytes], "a.bin"), { name: "b.bin", content: bytes }];
  const ask = () =>
    human.create("See these", { attachments, idempotencyKey: `schlüssel-${stored.id}` });
  const first = await ask();
  assert.equal(new Set(first.attachments).size, 3);
  assert.equal((await ask()).id, first.id);
});

test("metadata comes back untouched", async () => {
  const metadata = { id: 2n ** 64n + 1n, ratio: 2 ** 60, digits: "18446744073709551617" };
  assert.deepEqual(
    (await human.get((await human.create("Kept?", { metadata })).id)).metadata,
    metadata,
  );
});

test("bad input gets an error that names it, and nobody is asked", async () => {
  const conversation = newName();
  const ask = (options: object) => () => human.ask("Well?", { conversation, ...options });
  const big = { name: "big.bin", content: new Uint8Array(10 * 2 ** 20 + 1) };
  const refused: [() => Promise<unknown>, RegExp][] = [
    [ask({ waitTimeout: -1 }), /waitTimeout/],
    [ask({ waitTimeout: "5" }), /waitTimeout/],
    [ask({ timeout_seconds: Number.NaN }), /timeout_seconds is NaN/],
    [ask({ timeoutSeconds: 5 }), /timeoutSeconds is not a known field/],
    [ask({ idempotencyKey: "a\nb" }), /idempotencyKey must be one line/],
    [ask({ recipient: "nobody" }), /recipient 'nobody' is unknown/],
    [ask({ attachments: [big] }), /big.bin is over the limit of 10 MB/],
    [ask({ attachments: [{ name: "a", content: Promise.resolve("") }] }), /text or bytes/],
    [() => human.decide("Which?", ["a", "b"] as never), /options: \[/],
    [() => human.get(".."), /not an id/],
    [() => human.wait(undefined as never), /not an id/],
  ];
  for (const [call, message] of refused) {
    await assert.rejects(call, { name: "AskHumanError", message });
  }
  assert.deepEqual(await requestsIn(conversation), []);
});

test("settings are checked at once, and a wrong key is not retried", async () => {
  assert.throws(() => new AskHuman({ apiKey: "" }), /Give apiKey, or set ASKHUMAN_API_KEY/);
  for (const baseUrl of ["ask.example.com", "https://me:secret@ask.example.com"]) {
    assert.throws(() => new AskHuman({ baseUrl }), /must look like https:\/\/ask.example.com,/);
  }
  await assert.rejects(new AskHuman({ apiKey: "wrong" }).wait("any"), { statusCode: 401 });
});

test("logging a client does not show its key", () => {
  const shown = inspect(new AskHuman({ apiKey: "hidden" }), { depth: 9 });
  assert.doesNotMatch(shown, /hidden/);
});

test("a request stands for its id", async () => {
  const request = await human.create("Still needed?");
  assert.equal((await human.cancel(request)).status, "cancelled");
  assert.equal((await human.get(request)).status, "cancelled");
  await assert.rejects(human.redeem(request, "deploy"), { statusCode: 409 });
});

test("a misspelled option of the client is refused", () => {
  const baseURL = "https://ask.example.com";
  assert.throws(() => new AskHuman({ baseURL } as object), /baseURL is not an option/);
  assert.throws(() => new AskHuman(baseURL as never), /as \{ baseUrl, apiKey \}/);
});
