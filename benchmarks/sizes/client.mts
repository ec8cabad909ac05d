/** The Node side of sizes/interfaces.py. Asks each line of its input, and prints the seconds. */

import { createInterface } from "node:readline";
import { AskHuman } from "askhuman";

const human = new AskHuman();

for await (const line of createInterface({ input: process.stdin })) {
  const { question, ...options } = JSON.parse(line);
  const started = performance.now();
  const request = await human.create(question, options);
  const asked = performance.now();
  await human.get(request.id);
  const read = (performance.now() - asked) / 1000;
  console.log(JSON.stringify({ ask: (asked - started) / 1000, read }));
}
