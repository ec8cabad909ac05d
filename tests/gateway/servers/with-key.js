// Passes each request on with an agent key added: with-key.js URL KEY
import { createServer, request } from "node:http";

const [url, key] = process.argv.slice(2);

createServer((incoming, outgoing) => {
  const own = `http://127.0.0.1:${process.env.PORT}`;
  const given = incoming.rawHeaders.map((one) => (one === own ? new URL(url).origin : one));
  const headers = [...given, "Authorization", `Bearer ${key}`];
  const onward = request(url, { method: incoming.method, headers }, (response) => {
    outgoing.writeHead(response.statusCode, response.rawHeaders).flushHeaders();
    response.pipe(outgoing);
  });
  onward.on("error", () => outgoing.destroy());
  outgoing.on("close", () => onward.destroy());
  incoming.pipe(onward);
}).listen(process.env.PORT);
