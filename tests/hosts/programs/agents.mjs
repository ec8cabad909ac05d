import assert from "node:assert/strict";
import { Agent, OpenAIProvider, Runner, RunState, setTracingDisabled, tool } from "@openai/agents";
import { z } from "zod";
import { AskHuman } from "./askhuman/index.js";
import { resolveInterruptions } from "./askhuman/frameworks/openai-agents.js";

setTracingDisabled(true);
const refund = tool({
  name: "refund",
  description: "Refund an order.",
  parameters: z.object({ order: z.string(), amount: z.number().default(5) }),
  needsApproval: true,
  execute: ({ order, amount }) => console.log("REFUNDED", order, amount),
});
const agent = new Agent({ name: "Shop", tools: [refund] });
const provider = { baseURL: process.env.MODEL_URL, apiKey: "none", useResponses: false };
const runner = new Runner({ modelProvider: new OpenAIProvider(provider) });
const [human, runId] = [new AskHuman(), crypto.randomUUID()];

let result = await runner.run(agent, "Go.");
const saved = result.state.toString();
const restored = async () =>
  resolveInterruptions(human, await RunState.fromString(agent, saved), { runId });
const first = await restored();
assert.throws(() => first.toString(), /holds an approval/);
result = await runner.run(agent, first);
while (result.interruptions.length) {
  result.state.toString();
  result = await runner.run(agent, await resolveInterruptions(human, result.state, { runId }));
}
await runner.run(agent, await restored()); // its approval is spent
