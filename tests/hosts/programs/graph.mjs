import { Annotation, Command, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { AskHuman, HumanRejected } from "./askhuman/index.js";
import { authorizeInNode, whenDecided } from "./askhuman/frameworks/langgraph.js";

const human = new AskHuman();
const graph = new StateGraph(Annotation.Root({ order: Annotation() }))
  .addNode("refund", async ({ order }, config) => {
    const call = { order, amount: 5 };
    const approval = await authorizeInNode(human, config, "refund", call, { editable: true });
    console.log("REFUNDED", approval.arguments.order, approval.arguments.amount);
    return {};
  })
  .addEdge(START, "refund")
  .compile({ checkpointer: new MemorySaver() });

const config = { configurable: { thread_id: crypto.randomUUID() } };
for (const order of "ABC") {
  try {
    await graph.invoke({ order }, config);
    // Resuming with a yes of one's own decides nothing.
    const result = await graph.invoke(new Command({ resume: { approved: true } }), config);
    const resume = await whenDecided(human, result);
    if (resume) await graph.invoke(new Command({ resume }), config);
  } catch (error) {
    console.log(error instanceof HumanRejected ? error.answer.answer : error.message);
  }
}
