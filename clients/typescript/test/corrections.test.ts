import assert from "node:assert/strict";
import { test } from "node:test";
import { AskHuman, handleTool } from "askhuman";
import { z } from "zod";
import { answer, answering, human, newName, opened, proxy, requestsIn } from "./support.js";

const Window = z
  .object({
    start: z.int(),
    end: z.int(),
    notify: z.boolean().default(true),
    password: z.string().optional(),
  })
  .refine(({ start, end }) => end > start, { error: "must be after start", path: ["end"] });

test("a form that Zod refuses comes back, and a replay asks nobody", async () => {
  for (const form of [Window, z.toJSONSchema(Window)]) {
    const conversation = newName();
    const ask = () => human.ask("When?", { form, conversation, idempotencyKey: conversation });
    const asking = ask();
    const data = { start: 5, end: 1, notify: false, password: "hunter2" };
    await answer(await opened(conversation), { data, answer: "Be *quick*" });
    const again = await opened(conversation);
    assert.match(again.context, /- end: must be after start/);
    assert.match(JSON.stringify(again.form), /"default":1,"x-error":"must be after start"/);
    assert.match(again.context, /still applies: Be \\\*quick/);
    assert.doesNotMatch(JSON.stringify(again.form), /hunter2/);
    await answer(again, { data: { ...data, end: 9 } });
    assert.deepEqual((await asking).data, { ...data, end: 9 });
    assert.equal((await ask()).request_id, again.id);
  }
});

test("a correction stays in the trace", async (t) => {
  const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
  const { client, calls } = await proxy(t);
  const fields = { traceparent, tracestate: "a=1", conversation: newName() };
  const [bad, good] = [1, 9].map((end) => ({ start: 5, end, notify: true }));
  const corrected = async (reply: (entered: unknown) => object, asking: Promise<unknown>) => {
    await answer(await opened(fields.conversation), reply(bad));
    await answering(fields.conversation, reply(good), asking);
  };
  await corrected((data) => ({ data }), client.ask("When?", { ...fields, form: Window }));
  await corrected(
    (edit) => ({ approved: true, arguments: edit }),
    client.authorize("stop", { start: 1, end: 2 }, { ...fields, editable: true, schema: Window }),
  );
  const asks = calls.filter(({ method, url }) => method === "POST" && url?.endsWith("/requests"));
  assert.deepEqual(
    asks.map(({ headers }) => [headers.traceparent, headers.tracestate]),
    Array(4).fill([traceparent, "a=1"]),
  );
});

test("the answer has the form's type and defaults", async () => {
  const conversation = newName();
  const asking = human.ask("When?", { form: Window, conversation });
  const { data } = await answering(conversation, { data: { start: 1, end: 2 } }, asking);
  assert.equal(data.notify satisfies boolean, true);
});

test("an edit that Zod refuses comes back, and only the corrected one is spent", async () => {
  const conversation = newName();
  const options = { name: "pause", conversation, editable: true, schema: Window };
  const running = human.requireApproval((args: object) => args, options)({ start: 5, end: 9 });
  const first = await opened(conversation);
  assert.deepEqual(first.action?.arguments, { start: 5, end: 9, notify: true });
  await answer(first, { approved: true, arguments: { start: 5, end: 1, notify: true } });
  await answer(await opened(conversation), { approved: true });
  const edit = { start: 5, end: 6, notify: true };
  assert.deepEqual(
    await answering(conversation, { approved: true, arguments: edit }, running),
    edit,
  );
  const spent = (await requestsIn(conversation)).map((one) => Boolean(one.redeemed_at));
  assert.deepEqual(spent, [true, false, false]);
});

test("a schema that the service cannot use means no editing", async () => {
  for (const schema of [
    { patternProperties: { "^n": {} } },
    { pattern: "(unclosed" },
    { maximum: Infinity },
  ]) {
    const conversation = newName();
    const asking = human.authorize("set", { n: 1 }, { conversation, editable: true, schema });
    assert.deepEqual((await answering(conversation, { approved: true }, asking)).arguments, {
      n: 1,
    });
    assert.equal((await requestsIn(conversation))[0]?.action?.editable, false);
  }
});

test("words from a later server are taken, but never as consent", async () => {
  const asked = await human.create("Deploy?", { kind: "approval", action: { name: "deploy" } });
  await answer(asked, { approved: true });
  const request = await human.get(asked);
  const told = { ...request, response: { ...request.response, source: "voice" } };
  const later = (status: string) =>
    new AskHuman({ fetch: async () => Response.json({ ...told, status }) });
  assert.equal((await later("answered").approve("Deploy?")).source, "voice");
  assert.equal((await later("revoked").get("id")).response, null);
  await assert.rejects(later("revoked").approve("Deploy?"), { code: "unknown_status" });
  await assert.rejects(later("revoked").authorize("deploy", {}), { code: "unknown_status" });
  const result = await handleTool(later("revoked"), "get_human_response", { request_id: "id" });
  assert.match(result.message, /neither an approval/);
});

test("a model's loose arguments make a question", async () => {
  const labelled = [{ label: "eu", description: "Near" }, { value: 2 }];
  for (const options of ['["eu", "2"]', labelled, JSON.stringify(labelled), ["eu", 2, "eu"]]) {
    const call = { question: "Where?", options, timeout_seconds: "600", kind: "Decision" };
    const asked = await human.get(`${(await handleTool(human, "ask_human", call)).id}`);
    assert.deepEqual([asked.options, asked.timeout_seconds], [["eu", "2"], 600]);
    assert.equal(asked.context, JSON.stringify(options).includes("Near") ? "- eu: Near" : "");
  }
});

test("a file's name arrives as it is", async () => {
  for (const name of ['12" pipe.csv', "100%22.csv"]) {
    assert.equal((await human.upload({ name, content: "a,b" })).name, name);
  }
});
