// TCP and TLS without streams or events: what fetch and Node's `net` are both built on.
import { native } from "../native.ts";
import { NetEvent } from "../natives.capnp.ts";
import type { URL } from "../url/url.ts";
import { type ErrorFields, Handle, NetTimer, type SystemError, systemError } from "./handle.ts";

export { type Address, NetTimer, refusals, type SystemError } from "./handle.ts";

export interface Receiver {
  onConnect(): void;
  /** The next read of any connection overwrites the bytes. */
  onData(bytes: Uint8Array, length: number): void;
  onEnd(): void;
  /** The connection is of no more use, and must be closed. */
  onError(error: SystemError): void;
  /** In place of `onData`, once the socket has a decoder: see decoder.h. */
  onDecoded?(event: NetEvent, argument: unknown): void;
}

export interface TlsOptions {
  /** The name or address that the certificate must be for. */
  serverName: string;
  sendsName?: boolean;
  verifies?: boolean;
  /** PEM to trust in place of the system's roots. */
  roots?: string;
  /** By their names in OpenSSL's configuration files. */
  settings?: Record<string, string>;
}

/** How much a writer queues before it waits for the connection to drain. */
export const HIGH_WATER_MARK = 64 * 1024;

const ACCEPT_AGAIN_MS = 100;

let readBuffer: Uint8Array | undefined;

export class Connection extends Handle {
  receiver!: Receiver;
  bytesRead = 0;
  bytesWritten = 0;
  #peer: [host: string, port: number] | undefined;
  #onDrain: (() => void)[] = [];
  #idleTimer: NetTimer | undefined;
  #idleMs = 0;

  /** Bytes can be queued at once. */
  static open(host: string, port: number, tls?: TlsOptions): Connection {
    const { serverName, sendsName, verifies, roots, settings = {} } = tls ?? {};
    const id = native.openSocket(
      host,
      port,
      serverName,
      sendsName,
      verifies,
      roots,
      ...Object.entries(settings).flat(),
    );
    const connection = new Connection(id);
    connection.#peer = [host, port];
    return connection;
  }

  /** To the host of a URL whose default port is that of HTTP or HTTPS. */
  static openFor({ hostname, port }: URL, isSecure: boolean): Connection {
    const host = hostname.startsWith("[") ? hostname.slice(1, -1) : hostname;
    const tls = isSecure ? { serverName: host.replace(/\.$/, "") } : undefined;
    return Connection.open(host, Number(port || (isSecure ? 443 : 80)), tls);
  }

  protected override onEvent(event: NetEvent, argument: unknown): void {
    this.#idleTimer?.set(this.#idleMs);
    if (event === NetEvent.Data) {
      readBuffer ??= new Uint8Array(native.socketReadBuffer());
      this.bytesRead += argument as number;
      this.receiver.onData(readBuffer, argument as number);
    } else if (event === NetEvent.Drain) {
      for (const callback of this.#onDrain.splice(0)) callback();
    } else if (event === NetEvent.Connect) {
      this.#peer = undefined;
      this.receiver.onConnect();
    } else if (event === NetEvent.End) {
      this.receiver.onEnd();
    } else if (event === NetEvent.Error) {
      this.receiver.onError(systemError(...(argument as [ErrorFields, string]), this.#peer));
    } else if (event !== NetEvent.Progress) {
      this.receiver.onDecoded?.(event, argument);
    }
  }

  /** `before` and `after` are sent as Latin-1, and text in `data` as UTF-8. Large data must not change until it is sent. */
  queue(before: string, data: string | Uint8Array = "", after = ""): void {
    this.bytesWritten += native.queueOnSocket(this.id, before, data, after);
  }

  /** Sends what the kernel has room for, and the rest later. True if nothing is left. */
  flush(): boolean {
    this.#idleTimer?.set(this.#idleMs);
    return native.flushSocket(this.id);
  }

  /** Flushes, and calls back in a later task, unless the connection fails or is closed first. */
  whenDrained(callback: () => void): void {
    this.#onDrain.push(callback);
    native.awaitSocketDrain(this.id);
  }

  /** Tells the peer that no more will come. The connection must have drained. */
  end(): void {
    native.endSocket(this.id);
  }

  setReading(reading: boolean): void {
    native.setSocketReading(this.id, reading);
  }

  /**
   * Whether it is open with nothing to read. This asks the kernel, since no event comes between a sandbox's calls or
   * during a long computation. If it is not, it must be closed.
   */
  checkQuiet(): boolean {
    return native.checkSocketQuiet(this.id);
  }

  /** Whether its idle timeout has passed while the loop did not turn. */
  get isOverdue(): boolean {
    return !!this.#idleTimer?.isOverdue;
  }

  setNoDelay(noDelay: boolean): void {
    native.setSocketNoDelay(this.id, noDelay);
  }

  setKeepAlive(keepAlive: boolean, delayMs: number): void {
    native.setSocketKeepAlive(this.id, keepAlive, (delayMs / 1000) >>> 0);
  }

  /** Calls back whenever nothing has been read or written for so long. Zero turns that off. */
  setIdleTimeout(delayMs: number, onIdle: () => void): void {
    this.#idleTimer?.close();
    this.#idleMs = delayMs;
    this.#idleTimer = delayMs > 0 ? new NetTimer(onIdle) : undefined;
    this.#idleTimer?.set(delayMs);
  }

  override close(onClosed?: () => void): void {
    this.#idleTimer?.close();
    super.close(onClosed);
  }
}

export class Listener extends Handle {
  readonly #onConnection: (connection: Connection) => void;
  /** At the limit on sockets, new connections wait in the kernel. */
  readonly #retry = new NetTimer(() => native.startAccepting(this.id));

  /** Throws a `SystemError`. An empty `host` stands for the address that is granted. */
  constructor(host: string, port: number, backlog: number, onConnection: (connection: Connection) => void) {
    const id = native.openListener(host, port, backlog);
    if (typeof id !== "number") throw systemError(id, "listen", [host, port]);
    super(id);
    this.#onConnection = onConnection;
    native.startAccepting(id);
  }

  protected override onEvent(event: NetEvent, argument: unknown): void {
    if (event === NetEvent.Connection) this.#onConnection(new Connection(argument as number));
    else this.#retry.set(ACCEPT_AGAIN_MS);
  }

  override close(onClosed?: () => void): void {
    this.#retry.close();
    super.close(onClosed);
  }
}

export function byteLengthOf(data: string | Uint8Array): number {
  return typeof data === "string" ? native.sizeAsUtf8(data) : data.length;
}
