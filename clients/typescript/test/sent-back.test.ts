import assert from "node:assert/strict";
import { test } from "node:test";
import { AskHuman, HumanCancelled, handleTool } from "askhuman";
import { answer, asAdmin, human, newName, opened } from "./support.js";

/** No admin call sends a request back, so the service's reply to a withdrawal is made to say so. */
const sendingBack = new AskHuman({
  async fetch(url, init) {
    const reply = await fetch(url, init);
    const body = (await reply.json()) as { cancellation?: object | null };
    body.cancellation &&= { by: "person", reason: "Why 90?", question: true };
    return Response.json(body, { status: reply.status });
  },
});

test("a gate passes a person's question on, and threads its next call", async () => {
  const conversation = newName();
  const refund = sendingBack.requireApproval((args: object) => args, {
    name: "refund",
    conversation,
  });
  const failure = refund({ amount: 90 }).catch((error) => error);
  const first = await opened(conversation);
  await human.cancel(first.id);
  const error = await failure;
  assert.ok(error instanceof HumanCancelled);
  assert.equal(error.question, "Why 90?");

  const { message } = await handleTool(sendingBack, "get_human_response", { request_id: first.id });
  assert.match(message, /Answer their question before you ask again.*Their question: Why 90\?$/);

  const second = refund({ amount: 45 });
  const revised = await opened(conversation);
  assert.equal(revised.follows, first.id);
  await answer(revised, { approved: true });
  await second;
});

test("an approval that was taken back is not read as consent", async () => {
  const { id } = await human.create("Refund?", { kind: "approval", action: { name: "refund" } });
  await answer({ id }, { approved: true });
  await asAdmin("POST", `/requests/${id}/revoke`, {});

  await assert.rejects(human.wait(id), { code: "approval_revoked" });
  const result = await handleTool(human, "get_human_response", { request_id: id });
  assert.equal(result.response, null);
});
