/** Asks a person over A2A. Give it the URL from `askhuman token --a2a-url`. */

import { SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";

// A recipient's plain address, such as https://ask.example.com/a2a/default/, needs a key.
const key = process.env.ASKHUMAN_API_KEY;
const serviceParameters = key ? { Authorization: `Bearer ${key}` } : {};

const person = await new ClientFactory().createFromUrl(`${process.argv[2]}`);
const question = SendMessageRequest.fromJSON({
  message: {
    messageId: crypto.randomUUID(),
    role: "ROLE_USER",
    parts: [{ text: "Which region should the new cluster go in?" }],
  },
});
const task = await person.sendMessage(question, { serviceParameters });
if ("status" in task) console.log(task.status?.message?.parts[0]?.content?.value);
