// Serves a stdio server over Streamable HTTP, one process a session: over-http.js COMMAND...
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const [command, ...args] = process.argv.slice(2);
const sessions = new Map();

function newSession() {
  const child = new StdioClientTransport({ command, args });
  const http = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => {
      sessions.set(id, http);
      return child.start();
    },
  });
  child.onmessage = (message) => http.send(message).catch(() => {});
  http.onmessage = (message) => child.send(message);
  http.onclose = () => child.close();
  return http;
}

createServer((request, response) => {
  const session = sessions.get(request.headers["mcp-session-id"]) ?? newSession();
  session.handleRequest(request, response);
}).listen(process.env.PORT);
