/** An agent for `tests/agents/test_deploys.py` to stop. */

import { AskHuman } from "askhuman";

const way = process.argv[2];
const refund = new AskHuman().requireApproval(
  ({ order }: { order: string }) => console.log("refunded", order),
  { name: "refund_in_node", key: ({ order }) => (way === "keyed" ? order : undefined) },
);
if (way === "handled") process.once("SIGTERM", () => console.log("draining"));
const orders = way === "keyed" ? ["A"] : ["A", "B"];
await Promise.all(orders.map((order) => refund({ order }).catch(() => console.log("cancelled"))));
