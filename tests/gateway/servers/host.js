// The official TypeScript client as a host: host.js URL, or host.js COMMAND...
// Each line of input is a tool call, and each line of output is its result or error.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [command, ...args] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${process.env.ASKHUMAN_API_KEY}` };
const client = new Client({ name: "host", version: "1" });
await client.connect(
  command.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(command), { requestInit: { headers } })
    : new StdioClientTransport({ command, args, env: process.env }),
);
await client.listTools(); // so that results are checked against their output schemas

for await (const line of createInterface(process.stdin)) {
  const { timeout, ...call } = JSON.parse(line);
  const result = await client.callTool(call, undefined, { timeout }).catch(async (error) => {
    await client.ping(); // so that the cancellation has arrived
    return { isError: true, content: [{ type: "text", text: error.message }] };
  });
  console.log(JSON.stringify(result));
}
await client.close();
