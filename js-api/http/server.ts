// https://nodejs.org/api/http.html#class-httpserver
import { type Socket, type ServerOptions as TcpOptions, Server as TcpServer } from "../net/tcp.bundle.ts";
import { outOfRange, validateObject } from "../node/node.bundle.ts";
import { IncomingMessage, MAX_HEADER_SIZE } from "./incoming.ts";
import { ServerConnection } from "./server_connection.ts";
import { ServerResponse } from "./server_response.ts";

type OnRequest = (request: IncomingMessage, response: ServerResponse) => void;

const LIMITS = [
  "headersTimeout",
  "keepAliveTimeout",
  "keepAliveTimeoutBuffer",
  "maxHeaderSize",
  "requestTimeout",
] as const;

interface Options extends TcpOptions, Partial<Record<(typeof LIMITS)[number], number>> {
  IncomingMessage?: typeof IncomingMessage;
  ServerResponse?: typeof ServerResponse;
  requireHostHeader?: boolean;
}

export class Server extends TcpServer {
  headersTimeout = 60_000;
  keepAliveTimeout = 5000;
  /** A connection stays open this much longer than the client is told. */
  keepAliveTimeoutBuffer = 1000;
  maxHeaderSize = MAX_HEADER_SIZE;
  maxRequestsPerSocket = 0;
  requestTimeout = 300_000;
  requireHostHeader: boolean;
  timeout = 0;
  readonly #connections = new Set<ServerConnection>();

  constructor(first?: Options | OnRequest | null, second?: OnRequest) {
    const [options, onRequest] = typeof first === "function" ? [{}, first] : [first ?? {}, second];
    validateObject(options, "options");
    super({ noDelay: true, ...options, allowHalfOpen: true });
    const given: Options = options;
    for (const name of LIMITS) {
      const value = given[name] ?? this[name];
      if (!Number.isSafeInteger(value) || value < 0) throw outOfRange(name, "an integer, at least 0", value);
      this[name] = value;
    }
    this.requireHostHeader = given.requireHostHeader ?? true;
    const types = {
      Request: given.IncomingMessage ?? IncomingMessage,
      Response: given.ServerResponse ?? ServerResponse,
    };
    this.on("connection", (socket: Socket) => new ServerConnection(this, socket, types, this.#connections));
    if (onRequest) this.on("request", onRequest);
  }

  setTimeout(delayMs = 0, callback?: (socket: Socket) => void): this {
    this.timeout = delayMs;
    if (callback) this.on("timeout", callback);
    return this;
  }

  /** A connection that is in use closes after its response. */
  override close(callback?: (error?: Error) => void): this {
    for (const connection of this.#connections) connection.closeAfterResponse();
    this.closeIdleConnections();
    return super.close(callback);
  }

  closeIdleConnections(): void {
    for (const connection of this.#connections) if (connection.isIdle) connection.socket.destroy();
  }

  closeAllConnections(): void {
    for (const connection of this.#connections) connection.socket.destroy();
  }
}
