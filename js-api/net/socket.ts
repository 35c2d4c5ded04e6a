// https://nodejs.org/api/net.html#class-netsocket

import { nodeError, outOfRange, validateString } from "../node/node.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import { Duplex } from "../node/node_stream.bundle.ts";
import { nextTick } from "../timers/timers.ts";
import { adopting } from "./inheritance.bundle.ts";
import { noUnixSockets, toOptions, toPort } from "./options.ts";
import { type Address, Connection, type TlsOptions } from "./sockets.bundle.ts";

type Callback = (error?: Error | null) => void;
type OnBytes = (bytes: Uint8Array, length: number) => void;

export interface SocketOptions {
  allowHalfOpen?: boolean;
  highWaterMark?: number;
  keepAlive?: boolean;
  keepAliveInitialDelay?: number;
  noDelay?: boolean;
  signal?: unknown;
}

export interface ConnectOptions extends SocketOptions {
  host?: string;
  port?: unknown;
  path?: string | null;
  timeout?: number;
}

/** The key under which `https` gives `connect` its `TlsOptions`. */
export const TLS = Symbol("tls");

/** For a server: gives a new socket the connection that was accepted. */
export let adoptConnection: (socket: Socket, connection: Connection) => void;

/**
 * For `http`: has the bytes that arrive go to `onBytes` and past the stream, or to the stream again.
 * Returns the connection, or undefined for a stream that is not one of our sockets.
 */
export let divertSocket: (stream: Duplex, onBytes: OnBytes | undefined) => Connection | undefined;

/** Undefined for a stream that is not one of our sockets. */
export let connectionOf: (stream: Duplex) => Connection | undefined;

/** Text stays as it is where the connection can encode it. */
export function toSendable(chunk: string | Uint8Array, encoding: string | undefined): string | Uint8Array {
  const isReady = typeof chunk !== "string" || !encoding || encoding === "utf8" || encoding === "utf-8";
  return isReady ? chunk : Buffer.from(chunk, encoding);
}

export class Socket extends adopting(Duplex) {
  connecting = false;
  server: unknown = null;
  declare timeout: number | undefined;
  #connection: Connection | undefined;
  #divertTo: OnBytes | undefined;
  /** Of the write or the end that waits for the connection to drain. */
  #waiting: Callback | undefined;
  #remote: Address | undefined;
  #referenced = true;
  #noDelay: boolean;
  #keepAliveMs: number | undefined;

  constructor({ allowHalfOpen = false, highWaterMark, signal, ...options }: SocketOptions = {}) {
    super({ allowHalfOpen, highWaterMark, signal, decodeStrings: false, emitClose: false });
    this.#noDelay = !!options.noDelay;
    this.#keepAliveMs = options.keepAlive ? (options.keepAliveInitialDelay ?? 0) : undefined;
  }

  connect(...args: unknown[]): this {
    const [options, callback] = toOptions<ConnectOptions & { [TLS]?: TlsOptions }>(args);
    if (callback) this.once("connect", callback);
    if (options.path) {
      nextTick(() => this.destroy(noUnixSockets(options.path as string)));
      return this;
    }
    const host = options.host || "localhost";
    validateString(host, "options.host");
    const port = toPort(options.port);
    if (this.destroyed) (this as unknown as { _undestroy(): void })._undestroy();
    else if (this.#connection) return this.destroy(nodeError(Error, "EISCONN", "The socket is already in use"));
    this.connecting = true;
    this.#remote = undefined;
    this.#attach(Connection.open(host, port, options[TLS]));
    return this;
  }

  #attach(connection: Connection): void {
    this.#connection = connection;
    connection.receiver = {
      onConnect: () => {
        this.connecting = false;
        this.#applyOptions();
        this.emit("connect");
        this.emit("ready");
      },
      onData: (bytes, length) => {
        if (this.#divertTo) this.#divertTo(bytes, length);
        else if (!this.push(Buffer.from(bytes.subarray(0, length)))) connection.setReading(false);
      },
      onEnd: () => {
        this.push(null);
        this.read(0);
      },
      onError: (error) => this.destroy(error),
    };
    if (!this.#referenced) connection.setReferenced(false);
    if (this.timeout) this.setTimeout(this.timeout);
    connection.setReading(true);
  }

  #applyOptions(): void {
    if (this.#noDelay) this.setNoDelay(true);
    if (this.#keepAliveMs !== undefined) this.setKeepAlive(true, this.#keepAliveMs);
  }

  #whenSent(callback: Callback): void {
    const connection = this.#connection;
    if (!connection) {
      callback(nodeError(Error, "ERR_SOCKET_CLOSED", "The socket is not connected"));
      return;
    }
    if (connection.flush()) {
      callback();
      return;
    }
    this.#waiting = callback;
    connection.whenDrained(() => {
      this.#waiting = undefined;
      callback();
    });
  }

  override _read(): void {
    if (!this.#divertTo) this.#connection?.setReading(true);
  }

  override _write(chunk: string | Uint8Array, encoding: string, callback: Callback): void {
    this._writev([{ chunk, encoding }], callback);
  }

  override _writev(chunks: { chunk: string | Uint8Array; encoding: string }[], callback: Callback): void {
    for (const { chunk, encoding } of chunks) this.#connection?.queue("", toSendable(chunk, encoding));
    this.#whenSent(callback);
  }

  override _final(callback: Callback): void {
    if (!this.#connection) {
      callback();
      return;
    }
    this.#whenSent((error) => {
      this.#connection?.end();
      callback(error);
    });
  }

  override _destroy(error: Error | null, callback: Callback): void {
    const emitClose = () => this.emit("close", !!error);
    const waiting = this.#waiting;
    this.connecting = false;
    this.#waiting = undefined;
    this.#connection?.close(emitClose);
    waiting?.(error ?? nodeError(Error, "ECANCELED", "write ECANCELED"));
    callback(error);
    if (!this.#connection) nextTick(emitClose);
  }

  /** Once all that was written is sent. */
  destroySoon(): void {
    if (this.writable) this.end();
    if (this.writableFinished) this.destroy();
    else this.once("finish", () => this.destroy());
  }

  setTimeout(delayMs: number, callback?: () => void): this {
    if (!(typeof delayMs === "number" && delayMs >= 0)) throw outOfRange("msecs", "a number, at least 0", delayMs);
    if (this.destroyed) return this;
    this.timeout = delayMs;
    this.#connection?.setIdleTimeout(delayMs, () => this.emit("timeout"));
    if (callback) this[delayMs === 0 ? "off" : "once"]("timeout", callback);
    return this;
  }

  setNoDelay(noDelay = true): this {
    this.#noDelay = !!noDelay;
    this.#connection?.setNoDelay(this.#noDelay);
    return this;
  }

  setKeepAlive(enable = false, initialDelayMs = 0): this {
    this.#keepAliveMs = enable ? initialDelayMs : undefined;
    this.#connection?.setKeepAlive(!!enable, initialDelayMs);
    return this;
  }

  ref(): this {
    this.#referenced = true;
    this.#connection?.setReferenced(true);
    return this;
  }

  unref(): this {
    this.#referenced = false;
    this.#connection?.setReferenced(false);
    return this;
  }

  address(): Partial<Address> {
    return this.#connection?.address() ?? {};
  }

  get pending(): boolean {
    return !this.#connection || this.connecting || this.destroyed;
  }

  get readyState(): string {
    if (this.connecting) return "opening";
    if (this.readable) return this.writable ? "open" : "readOnly";
    return this.writable ? "writeOnly" : "closed";
  }

  get bytesRead(): number {
    return this.#connection?.bytesRead ?? 0;
  }

  get bytesWritten(): number {
    return this.#connection?.bytesWritten ?? 0;
  }

  #remoteAddress(): Partial<Address> {
    this.#remote ??= this.#connection?.address(true);
    return this.#remote ?? {};
  }

  static {
    for (const [suffix, part] of Object.entries({ Address: "address", Family: "family", Port: "port" } as const)) {
      Object.defineProperties(Socket.prototype, {
        [`local${suffix}`]: {
          configurable: true,
          get(this: Socket) {
            return this.address()[part];
          },
        },
        [`remote${suffix}`]: {
          configurable: true,
          get(this: Socket) {
            return this.#remoteAddress()[part];
          },
        },
      });
    }
    adoptConnection = (socket, connection) => {
      socket.#attach(connection);
      socket.#applyOptions();
    };
    connectionOf = (stream) => (#connection in stream ? stream.#connection : undefined);
    divertSocket = (stream, onBytes) => {
      if (!(#divertTo in stream) || !stream.#connection) return undefined;
      stream.#divertTo = onBytes;
      stream.#connection.setReading(true);
      return stream.#connection;
    };
  }
}
