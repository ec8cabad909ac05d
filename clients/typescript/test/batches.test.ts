import assert from "node:assert/strict";
import { test } from "node:test";
import { answer, human, newName, requestsIn } from "./support.js";

test("a batch is asked in order, can be repeated, and gives its outcomes", async () => {
  const items = ["First?", "Second?"].map((question) => ({ question, idempotencyKey: newName() }));
  const asked = await human.createBatch(items);
  assert.deepEqual(await human.createBatch(items), asked);
  const waiting = human.outcomes(asked);
  await answer({ id: asked[1]?.id ?? "" }, { answer: "Two" });
  const soFar = await human.outcomes(asked, { waitTimeout: 0 });
  assert.deepEqual(
    soFar.map((one) => one.status),
    ["pending", "answered"],
  );
  await answer({ id: asked[0]?.id ?? "" }, { answer: "One" });
  assert.deepEqual(
    (await waiting).map((one) => one.response?.answer),
    ["One", "Two"],
  );
});

test("a bad item is named, and nothing is asked", async () => {
  const conversation = newName();
  await assert.rejects(human.createBatch([{ question: "Fine?", conversation }, ""]), /items\[1\]/);
  assert.deepEqual(await requestsIn(conversation), []);
});
