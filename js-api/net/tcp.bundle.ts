// Node's sockets and servers, with what `http` needs of them and scripts do not get.
import { toOptions } from "./options.ts";
import { type ConnectOptions, Socket } from "./socket.ts";

export { Server, type ServerOptions } from "./server.ts";
export { divertSocket, TLS, toSendable } from "./socket.ts";
export { type ConnectOptions, Socket };

/** Scripts call some of Node's classes without `new`. */
export function callable<Type extends new (...args: never[]) => object>(type: Type): Type {
  return new Proxy(type, { apply: (_type, _receiver, args) => Reflect.construct(type, args) });
}

export function connect(...args: unknown[]): Socket {
  const [options, callback] = toOptions<ConnectOptions>(args);
  const socket = new Socket(options);
  if (options.timeout) socket.setTimeout(options.timeout);
  return socket.connect(options, callback);
}
