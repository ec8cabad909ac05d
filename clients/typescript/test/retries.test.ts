import assert from "node:assert/strict";
import { test } from "node:test";
import { AskHuman } from "askhuman";
import {
  answer,
  hangUp,
  human,
  loseReply,
  newName,
  proxy,
  requestsIn,
  stall,
  status,
} from "./support.js";

const outage = () => Array.from({ length: 50 }, () => status(502));

test("a create rides out every passing failure under one key, and asks once", async (t) => {
  const { client, calls } = await proxy(t, loseReply, status(502), status(408), status(429));
  const conversation = newName();
  const { id } = await client.create("Once?", { conversation });
  assert.deepEqual(
    (await requestsIn(conversation)).map((one) => one.id),
    [id],
  );
  assert.equal(calls.length, 5);
  assert.equal(new Set(calls.map((call) => call.headers["idempotency-key"])).size, 1);
});

test("a redeem whose reply is lost succeeds, and a second one does not", async (t) => {
  const request = await human.create("Run?", { kind: "approval", action: { name: "deploy" } });
  await answer(request, { approved: true });
  const { client } = await proxy(t, loseReply);
  assert.ok((await client.redeem(request.id, "deploy")).redeemed_at);
  await assert.rejects(client.redeem(request.id, "deploy"), { code: "already_redeemed" });
});

test("a wait outlasts retrySeconds, and is not ended by an early reply", async (t) => {
  const request = await human.create("Still there?");
  const early = status(200, {}, JSON.stringify(request));
  const { baseUrl, calls } = await proxy(t, hangUp, status(504), early, hangUp, status(503));
  await answer(request, { answer: "yes" });
  assert.equal((await new AskHuman({ baseUrl, retrySeconds: 0 }).wait(request)).answer, "yes");
  assert.match(`${calls.at(-1)?.url}`, /^\/ask\/v1\/requests\/.+\/wait\?seconds=55$/);
});

test("an outage that uses up waitTimeout is not an expiry", async (t) => {
  const request = await human.create("Still there?");
  const { client } = await proxy(t, ...outage());
  for (const asked of [request, request.id]) {
    const ranOut = { name: "HumanTimeout", expired: false, requestId: request.id };
    await assert.rejects(client.wait(asked, { waitTimeout: 0.1 }), ranOut);
  }
});

test("an outage past the request's own deadline is reported as one", async (t) => {
  const request = await human.create("Soon?", { timeout_seconds: 0.05 });
  const { baseUrl } = await proxy(t, ...outage());
  const waited = new AskHuman({ baseUrl, retrySeconds: 0.1 }).wait(request);
  await assert.rejects(waited, { name: "AskHumanError", statusCode: 502, requestId: request.id });
});

test("nothing is sent again before Retry-After", async (t) => {
  const { baseUrl, calls } = await proxy(t, status(429, { "Retry-After": "60" }));
  const client = new AskHuman({ baseUrl, retrySeconds: 0.3 });
  await assert.rejects(client.create("Now?"), { statusCode: 429 });
  assert.equal(calls.length, 1);
});

test("an abort ends a pause between tries", async (t) => {
  const { baseUrl } = await proxy(t, status(503, { "Retry-After": "3600" }));
  const client = new AskHuman({ baseUrl, retrySeconds: 7200 });
  const asked = client.create("Now?", { signal: AbortSignal.timeout(200) });
  await assert.rejects(asked, { name: "TimeoutError" });
});

test("a silent server is given up on", async (t) => {
  const { baseUrl } = await proxy(t, stall);
  const client = new AskHuman({ baseUrl, retrySeconds: 0 });
  await assert.rejects(client.get("any"), { code: "unreachable", message: /no reply in time/ });
});

test("a redirect is not followed, and another site's page is no reply", async (t) => {
  const { client, calls } = await proxy(t, status(302, { Location: "/sign-in" }), status(200));
  await assert.rejects(client.create("Here?"), { statusCode: 302, message: /to \/sign-in/ });
  await assert.rejects(client.create("Here?"), /is not AskHuman's/);
  assert.equal(calls.length, 2);
});

test("calls go through the given fetch", async () => {
  const paths: string[] = [];
  const client = new AskHuman({
    fetch: (url, init) => {
      paths.push(new URL(url).pathname);
      return fetch(url, init);
    },
  });
  assert.deepEqual(await client.recipients(), []);
  assert.deepEqual(paths, ["/v1/recipients"]);
});

test("trace context travels in headers, and one that is not text stops nothing", async (t) => {
  const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
  const { client, calls } = await proxy(t);
  await client.create("Traced?", { traceparent, tracestate: "a=1" });
  await client.createBatch(["Traced?"], { traceparent });
  await client.create("Traced?", { traceparent: "two\nlines" });
  assert.deepEqual(
    calls.map(({ headers }) => [headers.traceparent, headers.tracestate]),
    [
      [traceparent, "a=1"],
      [traceparent, undefined],
      [undefined, undefined],
    ],
  );
});
