// Node's sockets and servers, with what `http` needs of them and scripts do not get.
import { toOptions } from "./options.ts";
import { type ConnectOptions, Socket } from "./socket.ts";

export { Server, type ServerOptions } from "./server.ts";
export { connectionOf, divertSocket, TLS, toSendable } from "./socket.ts";
export { type ConnectOptions, Socket };

export function connect(...args: unknown[]): Socket {
  const [options, callback] = toOptions<ConnectOptions>(args);
  const socket = new Socket(options);
  if (options.timeout) socket.setTimeout(options.timeout);
  return socket.connect(options, callback);
}
