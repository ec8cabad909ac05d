// Servers from npm listen on every interface. Loaded first, this keeps them on loopback.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  const callbacks = rest.filter((one) => typeof one === "function");
  return listen.call(this, Number(port), "127.0.0.1", ...callbacks);
};
