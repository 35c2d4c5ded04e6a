// https://nodejs.org/api/net.html, for TCP.
import { native } from "../native.ts";
import { Server } from "./tcp.bundle.ts";

export { connect, connect as createConnection, Server, Socket, Socket as Stream } from "./tcp.bundle.ts";

export function createServer(...args: ConstructorParameters<typeof Server>): Server {
  return new Server(...args);
}

export function isIP(input: unknown): 0 | 4 | 6 {
  return native.ipVersionOf(String(input));
}

export function isIPv4(input: unknown): boolean {
  return isIP(input) === 4;
}

export function isIPv6(input: unknown): boolean {
  return isIP(input) === 6;
}
