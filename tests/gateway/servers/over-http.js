// Serves a stdio server over Streamable HTTP, one process a session: over-http.js COMMAND...
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const [command, ...args] = process.argv.slice(2);
const sessions = new Map();

function newSession() {
  const child = new StdioClientTransport({ command, args, env: process.env });
  const http = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => {
      sessions.set(id, http);
      return child.start();
    },
  });
  // Standard output does not say which request a message belongs to, so take the latest.
  let relatedRequestId;
  http.onmessage = (message) => {
    if (message.method && "id" in message) relatedRequestId = message.id;
    return child.send(message);
  };
  child.onmessage = (message) => {
    if (!message.method) relatedRequestId = undefined;
    http.send(message, { relatedRequestId }).catch(() => {});
  };
  http.onclose = () => child.close();
  return http;
}

createServer((request, response) => {
  const session = sessions.get(request.headers["mcp-session-id"]) ?? newSession();
  session.handleRequest(request, response);
}).listen(process.env.PORT);
