// https://nodejs.org/api/net.html#class-netserver

import { type AbortSignal, followSignal } from "../events/abort.ts";
import { nodeError, validateString } from "../node/node.bundle.ts";
import { EventEmitter } from "../node/node_events.bundle.ts";
import { nextTick } from "../timers/timers.ts";
import { adopting } from "./inheritance.bundle.ts";
import { noUnixSockets, toOptions, toPort } from "./options.ts";
import { adoptConnection, Socket, type SocketOptions } from "./socket.ts";
import { type Address, type Connection, Listener } from "./sockets.bundle.ts";

export interface ServerOptions extends SocketOptions {
  pauseOnConnect?: boolean;
}

interface ListenOptions {
  host?: string;
  port?: unknown;
  path?: string;
  backlog?: number;
  signal?: AbortSignal;
}

type OnConnection = (socket: Socket) => void;

const DEFAULT_BACKLOG = 511;

export class Server extends adopting(EventEmitter) {
  declare maxConnections: number | undefined;
  readonly #options: ServerOptions;
  #listener: Listener | undefined;
  #connectionCount = 0;
  #referenced = true;

  constructor(options?: ServerOptions | OnConnection | null, onConnection?: OnConnection) {
    super();
    this.#options = typeof options === "object" ? { ...options, signal: undefined } : {};
    const listener = typeof options === "function" ? options : onConnection;
    if (listener) this.on("connection", listener);
  }

  get listening(): boolean {
    return this.#listener !== undefined;
  }

  listen(...args: unknown[]): this {
    const [{ host, port, path, backlog, signal }, callback] = toOptions<ListenOptions>(args);
    if (this.#listener) throw nodeError(Error, "ERR_SERVER_ALREADY_LISTEN", "The server is already listening");
    validateString(host ?? "", "options.host");
    const number = toPort(port ?? 0);
    if (callback) this.once("listening", callback);
    try {
      if (path && port === undefined) throw noUnixSockets(path);
      const length = Math.min((backlog || DEFAULT_BACKLOG) >>> 0, 0xffff);
      this.#listener = new Listener(host ?? "", number, length, (connection) => this.#accept(connection));
    } catch (error) {
      nextTick(() => this.emit("error", error));
      return this;
    }
    this.#listener.setReferenced(this.#referenced);
    nextTick(() => this.listening && this.emit("listening"));
    if (signal && !followSignal(signal, () => this.close())) nextTick(() => this.close());
    return this;
  }

  #accept(connection: Connection): void {
    if (this.#connectionCount >= (this.maxConnections ?? Number.POSITIVE_INFINITY)) {
      const remote = connection.address(true);
      connection.close();
      this.emit("drop", { remoteAddress: remote?.address, remotePort: remote?.port, remoteFamily: remote?.family });
      return;
    }
    const socket = new Socket(this.#options);
    socket.server = this;
    adoptConnection(socket, connection);
    if (this.#options.pauseOnConnect) socket.pause();
    this.#connectionCount++;
    socket.once("close", () => {
      this.#connectionCount--;
      this.#emitCloseIfOver();
    });
    this.emit("connection", socket);
  }

  #emitCloseIfOver(): void {
    if (!this.#listener && this.#connectionCount === 0) nextTick(() => this.emit("close"));
  }

  address(): Address | null {
    return this.#listener?.address() ?? null;
  }

  close(callback?: (error?: Error) => void): this {
    const error = this.#listener ? [] : [nodeError(Error, "ERR_SERVER_NOT_RUNNING", "Server is not running.")];
    if (typeof callback === "function") this.once("close", () => callback(...error));
    this.#listener?.close();
    this.#listener = undefined;
    this.#emitCloseIfOver();
    return this;
  }

  getConnections(callback: (error: null, count: number) => void): this {
    nextTick(callback, null, this.#connectionCount);
    return this;
  }

  ref(): this {
    this.#referenced = true;
    this.#listener?.setReferenced(true);
    return this;
  }

  unref(): this {
    this.#referenced = false;
    this.#listener?.setReferenced(false);
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#listener) await new Promise((resolve) => this.close(resolve));
  }
}
