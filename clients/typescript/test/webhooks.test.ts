import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { verifyWebhook } from "askhuman";
import { asAdmin, human } from "./support.js";

const KEY = "a webhook secret for tests";
const SECRET = `whsec_${btoa(KEY)}`;
const BODY = '{"type":"request.expired","data":{}}';

function signed(age = 0, key = KEY) {
  const timestamp = `${Math.round(Date.now() / 1000) - age}`;
  const signature = createHmac("sha256", key).update(`1.${timestamp}.${BODY}`).digest("base64");
  return {
    "Webhook-Id": "1",
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
  };
}

test("what the service sends is verified", async (t) => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const channels = [{ id: "hook", type: "webhook", settings: { url, secret: SECRET } }];
  const heard: string[] = []; // other tests' open requests go to the new channel too
  server.on("request", async (call, response) => {
    const event = await verifyWebhook(await buffer(call), call.headers, SECRET);
    if (event.type === "request.created") heard.push(event.data.request.question);
    response.end();
  });
  await asAdmin("PUT", "/config", { channels, default_channels: ["hook"] });
  assert.equal(
    (await human.notify("Fertig ✅", { urgency: "high" })).deliveries[0]?.status,
    "delivered",
  );
  assert.ok(heard.includes("Fertig ✅"));
});

test("any one good signature is enough, in either kind of headers", async () => {
  const [old, good] = [signed(0, "an old secret"), signed()];
  const several = `v1,?? ${old["webhook-signature"]} ${good["webhook-signature"]}`;
  const headers = new Headers({ ...good, "webhook-signature": several });
  assert.equal((await verifyWebhook(BODY, headers, SECRET)).id, "1");
});

test("anything else is refused, saying why", async () => {
  const refused: [Parameters<typeof verifyWebhook>, RegExp][] = [
    [[BODY.replace("expired", "answered"), signed(), SECRET], /signature does not match/],
    [[BODY, { ...signed(), "Webhook-Id": "2" }, SECRET], /signature does not match/],
    [[BODY, { ...signed(), "webhook-signature": "v1," }, SECRET], /signature does not match/],
    [[BODY, signed(0, "another secret"), SECRET], /signature does not match/],
    [[BODY, signed(400), SECRET], /five minutes/],
    [[BODY, signed(-400), SECRET], /five minutes/],
    [[BODY, {}, SECRET], /webhook-id header is missing/],
    [[JSON.parse(BODY), signed(), SECRET], /not parsed JSON/],
    [[BODY, signed(0, ""), ""], /signing secret/],
  ];
  for (const [args, message] of refused) {
    await assert.rejects(verifyWebhook(...args), { name: "AskHumanError", message });
  }
});
