import assert from "node:assert/strict";
import { test } from "node:test";
import { type GateOptions, HumanRejected } from "askhuman";
import {
  answer,
  answering,
  asAdmin,
  human,
  newName,
  opened,
  proxy,
  requestsIn,
} from "./support.js";

function gate(options: GateOptions<object> = {}) {
  const conversation = newName();
  const ran: object[] = [];
  const transfer = (args: object) => ran.push(args) && "done";
  const call = human.requireApproval(transfer, { conversation, ...options });
  const decided = (args: object, reply: object | string) =>
    answering(conversation, reply, call(args));
  return { conversation, ran, call, decided };
}

test("the function runs once approved, and the approval is spent", async () => {
  const { conversation, ran, decided } = gate({
    question: (args) => `Send ${Object.values(args)}?`,
  });
  assert.equal(await decided({ amount: 100 }, { approved: true }), "done");
  assert.deepEqual(ran, [{ amount: 100 }]);
  const [request] = await requestsIn(conversation);
  assert.deepEqual([request?.question, request?.action?.name], ["Send 100?", "transfer"]);
  assert.ok(request?.redeemed_at);
});

test("of two calls at once, only the approved one runs", async () => {
  const { conversation, ran, call } = gate();
  const [small, large] = [call({ amount: 10 }), call({ amount: 900 }).catch((error) => error)];
  const about = (amount: number) =>
    opened(conversation, (one) => one.action?.arguments.amount === amount);
  await answer(await about(900), { approved: false });
  await answer(await about(10), { approved: true });
  assert.ok((await large) instanceof HumanRejected);
  await small;
  assert.deepEqual(ran, [{ amount: 10 }]);
});

test("changing the arguments while waiting changes nothing", async () => {
  const { conversation, ran, call } = gate();
  const args = { to: ["a@example.com"] };
  const running = call(args);
  args.to.push("b@example.com");
  await answering(conversation, { approved: true }, running);
  assert.deepEqual(ran, [{ to: ["a@example.com"] }]);
});

test("a replay under the same key does not run again", async () => {
  const { conversation, ran, call } = gate();
  const step = () => call({ amount: 100 }, { idempotencyKey: conversation });
  await answering(conversation, { approved: true }, step());
  await assert.rejects(step(), { statusCode: 409, code: "already_redeemed" });
  assert.equal(ran.length, 1);
});

test("giving up withdraws the request, unless a key can find it again", async () => {
  const { conversation, ran, call } = gate({ waitTimeout: 0 });
  await assert.rejects(call({ n: 1 }), { expired: false });
  await assert.rejects(call({ n: 2 }, { idempotencyKey: conversation }), { expired: false });
  await assert.rejects(call({ n: 3 }, { timeout_seconds: 0.05, waitTimeout: null }), {
    expired: true,
  });
  const statuses = (await requestsIn(conversation)).map((one) => one.status);
  assert.deepEqual([statuses, ran], [["expired", "pending", "cancelled"], []]);
});

test("an abort while asking withdraws a request that was already stored", async (t) => {
  const conversation = newName();
  const controller = new AbortController();
  const { client } = await proxy(t, (_, forward) => forward().then(() => controller.abort()));
  const ask = () => client.authorize("deploy", {}, { conversation, signal: controller.signal });
  await assert.rejects(ask(), { name: "AbortError" });
  await assert.rejects(ask(), { name: "AbortError" });
  assert.deepEqual(
    (await requestsIn(conversation)).map((one) => one.status),
    ["cancelled"],
  );
});

test("bigints and dates run exactly as they were shown", async () => {
  const { conversation, ran, decided } = gate();
  const args = { account: 2n ** 53n + 1n, cents: 5n, at: new Date(0), note: undefined };
  await decided(args, { approved: true });
  const shown = { account: 9007199254740993n, cents: 5, at: "1970-01-01T00:00:00.000Z" };
  assert.deepEqual((await requestsIn(conversation))[0]?.action?.arguments, shown);
  assert.deepEqual(ran, [{ account: 9007199254740993n, cents: 5n, at: new Date(0) }]);
});

test("an edit is what runs, however its numbers are spelled", async () => {
  const { ran, decided } = gate({ editable: true });
  const edit = '{"approved": true, "arguments": {"account": 9007199254740995, "amount": 10.00}}';
  await decided({ account: 1n, amount: 12.5 }, edit);
  assert.deepEqual(ran, [{ account: 9007199254740995n, amount: 10 }]);
});

test("an edit that a number would round comes back, and does not run", async () => {
  const { conversation, ran, decided } = gate({ editable: true });
  const edit = { approved: true, arguments: { account: 9007199254740993n } };
  const running = decided({ account: 1 }, edit).catch((error) => error);
  const again = await opened(conversation, (one) => one.context !== "");
  assert.match(again.context, /account was edited to 9007199254740993/);
  await answer(again, { approved: false });
  assert.ok((await running) instanceof HumanRejected);
  assert.deepEqual(ran, []);
  assert.ok((await requestsIn(conversation)).every((one) => !one.redeemed_at));
});

test("only the approved arguments redeem", async () => {
  const action = { name: "transfer", arguments: { account: 9007199254740993n, amount: 100 } };
  const request = await human.create("Run?", { kind: "approval", action });
  await answer(request, { approved: true });
  for (const change of [{ account: 9007199254740992n }, { amount: 50 }, { amount: "100" }]) {
    const redeemed = human.redeem(request.id, "transfer", { ...action.arguments, ...change });
    await assert.rejects(redeemed, { code: "action_mismatch" });
  }
  await assert.rejects(human.redeem(request.id, "other", action.arguments), { statusCode: 409 });
  assert.ok((await human.redeem(request.id, "transfer", action.arguments)).redeemed_at);
});

test("what cannot be shown exactly is refused before anyone is asked", async () => {
  const { conversation, call } = gate();
  await assert.rejects(call({ ids: [2 ** 53] }), /arguments\.ids\.0 is past 2\^53/);
  await assert.rejects(call({ to: new Set(["a"]) }), /arguments\.to is an instance of Set/);
  await assert.rejects(call(["a"]), /must be one plain object/);
  assert.deepEqual(await requestsIn(conversation), []);
  assert.throws(() => human.requireApproval(() => {}), /has no name/);
  assert.throws(() => human.requireApproval(Math.pow as never), /as one object/);
});

test("a rule decides without a person", async () => {
  const when = { amount: { type: "number", maximum: 20 } };
  const rules = [
    { name: "small", action: "refund", effect: "allow", when },
    { name: "rest", action: "refund", effect: "deny" },
  ];
  await asAdmin("PUT", "/config", { rules });
  const { ran, call } = gate({ name: "refund" });
  await call({ amount: 5 });
  await assert.rejects(call({ amount: 500 }), /Denied by the rule rest/);
  assert.deepEqual(ran, [{ amount: 5 }]);
});
