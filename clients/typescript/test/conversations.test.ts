import assert from "node:assert/strict";
import { test } from "node:test";
import { AskHuman, type Message } from "askhuman";
import { asAdmin, human, loseReply, newName, proxy } from "./support.js";

async function write(conversation: string, ...texts: string[]): Promise<void> {
  for (const text of texts)
    await asAdmin("POST", "/messages", { agent: "default", conversation, text });
}

async function unread(client: AskHuman, conversation: string): Promise<string[]> {
  const texts = [];
  for await (const { text } of client.messages({ conversation, waitTimeout: 0 })) texts.push(text);
  return texts;
}

async function first(conversation: string): Promise<Message> {
  for await (const message of human.messages({ conversation })) return message;
  assert.fail("The messages ended.");
}

test("messages come in order, and a lost reply loses none", async (t) => {
  const conversation = newName();
  await write(conversation, "one", "two", "three");
  const { client } = await proxy(t, loseReply);
  assert.deepEqual(await unread(client, conversation), ["one", "two", "three"]);
  assert.deepEqual(await unread(new AskHuman(), conversation), []);
});

test("a message comes again until it is replied to or acknowledged", async () => {
  const conversation = newName();
  const waiting = first(conversation);
  await write(conversation, "one", "two", "three");
  assert.deepEqual(await waiting, await first(conversation));
  await human.reply(await waiting, "got it");
  await human.acknowledge(await first(conversation));
  assert.deepEqual(await unread(human, conversation), ["three"]);
});

test("a conversation of any name is read whole, and withdrawn at once", async () => {
  const conversation = `deploys/é ?#% ${newName()}`;
  const { id } = await human.create("Now?", { conversation });
  const lines = Array.from({ length: 200 }, (_, n) => `${n}`);
  for (const line of lines) await human.say(conversation, line);
  const { items } = await human.transcript(conversation);
  assert.deepEqual(
    items.map((turn) => turn.message?.text ?? turn.request?.id),
    [id, ...lines],
  );
  const withdrawn = await human.cancelConversation(conversation, { reason: "done" });
  assert.deepEqual(
    withdrawn.map((one) => [one.id, one.cancellation?.reason]),
    [[id, "done"]],
  );
});

test("all that was withdrawn is given, though it fills several pages", async () => {
  const options = { conversation: newName(), context: "x".repeat(190_000) };
  const ids: string[] = [];
  for (let n = 0; n < 13; n++) ids.push((await human.create("Now?", options)).id);
  await human.cancel(ids.splice(1, 1)[0] as string);
  const withdrawn = await human.cancelConversation(options.conversation);
  assert.deepEqual(
    withdrawn.map(({ id }) => id),
    ids,
  );
  assert.equal((await human.transcript(options.conversation)).items.length, 13);
});
