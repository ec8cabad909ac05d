import assert from "node:assert/strict";
import { test } from "node:test";
import { answering, human, newName, requestsIn } from "./support.js";

test("only a replayable step repeats its redemption", async () => {
  const conversation = newName();
  const pay = ({ amount }: { amount: number }) => amount;
  const options = { conversation, key: () => conversation };
  const step = human.requireApproval(pay, { ...options, replayable: true });
  assert.equal(await answering(conversation, { approved: true }, step({ amount: 9 })), 9);
  assert.equal(await step({ amount: 9 }), 9);
  const once = human.requireApproval(pay, options);
  await assert.rejects(once({ amount: 9 }), { code: "already_redeemed" });
  await assert.rejects(step({ amount: 90 }), { code: "key_reused" });
  await assert.rejects(human.authorize("pay", {}, { replayable: true }), /needs a key/);
  assert.equal((await requestsIn(conversation)).length, 1);
});
