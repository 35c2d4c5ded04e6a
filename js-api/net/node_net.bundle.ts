// https://nodejs.org/api/net.html, for TCP.
import { native } from "../native.ts";
import { callable } from "./inheritance.bundle.ts";
import { Server as TcpServer, Socket as TcpSocket } from "./tcp.bundle.ts";

export { connect, connect as createConnection } from "./tcp.bundle.ts";

export const Server = callable(TcpServer);
export const Socket = callable(TcpSocket);
export const Stream = Socket;

export function createServer(...args: ConstructorParameters<typeof Server>): TcpServer {
  return new TcpServer(...args);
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
