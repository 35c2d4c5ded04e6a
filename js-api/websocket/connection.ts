// One WebSocket connection, from its handshake to its end: https://www.rfc-editor.org/rfc/rfc6455. frames.cc has the frames.
import { encodeUtf8 } from "../encoding/utf8.ts";
import { type Head, type MessageHandler, MessageReader } from "../http/messages.bundle.ts";
import { native } from "../native.ts";
import { NetEvent } from "../natives.capnp.ts";
import { Connection, NetTimer, type Receiver } from "../net/sockets.bundle.ts";
import { ending } from "../process/exit.ts";
import type { URL } from "../url/url.ts";
import { Handshake } from "./handshake.ts";

declare module "../native.ts" {
  interface Native {
    /** Only while the socket's data is being handled, of which the last `bytesLeft` are frames. */
    startFrames(id: number, bytesLeft: number): void;
    /** Returns the size of the data. It may wait for `flushFrames`. */
    sendFrame(id: number, opcode: number, data: string | Uint8Array): number;
    /** Returns how many bytes are still unsent. */
    flushFrames(id: number): number;
  }
}

const [TEXT, BINARY, CLOSE] = [1, 2, 8];
const NO_STATUS = 1005;
const MAX_HEAD_BYTES = 64 * 1024;
const LONGEST_HANDSHAKE_MS = 300_000;
/** For the server's close frame, while nothing is being read or written. */
const LONGEST_CLOSING_MS = 30_000;
/** For the server to hang up after that, which it should do first. */
const LONGEST_LINGER_MS = 2000;

export interface Peer {
  onOpen(protocol: string): void;
  onMessage(data: string | ArrayBuffer): void;
  /** The server has begun to close. */
  onClosing(): void;
  /** The last call, with what the server's close frame said, or else why there was none. */
  onClosed(outcome: { code: number; reason: string } | Error): void;
}

/** Those that are open, and may be holding frames back when the script exits. */
const open = new Set<Connection>();
ending.flush = () => {
  for (const connection of open) connection.flush();
};

export class WebSocketConnection implements Receiver, MessageHandler {
  readonly #peer: Peer;
  readonly #connection: Connection;
  readonly #handshake: Handshake;
  readonly #reader = new MessageReader(false, MAX_HEAD_BYTES, this);
  #farewell: { code: number; reason: string } | undefined;
  #linger: NetTimer | undefined;
  #isOver = false;
  /** Of messages, without their headers: those of the running code, and at most those from before. */
  #justSent = 0;
  #unsent = 0;
  #isFlushDue = false;

  constructor(url: URL, protocols: string[], fields: [string, string][], peer: Peer) {
    this.#peer = peer;
    this.#handshake = new Handshake(protocols);
    this.#connection = Connection.openFor(url, url.protocol === "wss:");
    this.#connection.receiver = this;
    this.#connection.setReading(true);
    this.#connection.queue(this.#handshake.request(url, fields));
    this.#connection.setIdleTimeout(LONGEST_HANDSHAKE_MS, () =>
      this.fail(new Error("the server was silent for five minutes")),
    );
  }

  // The handshake

  onConnect(): void {
    this.#connection.setNoDelay(true);
  }

  onData(bytes: Uint8Array, length: number): void {
    this.#reader.feed(bytes, length);
  }

  onHead(head: Head): void {
    const status = head.methodOrStatus as number;
    if (status >= 100 && status < 200 && status !== 101) return;
    let protocol: string;
    try {
      protocol = this.#handshake.check(head);
    } catch (error) {
      this.fail(error as Error);
      return;
    }
    native.startFrames(this.#connection.id, this.#reader.takeRest().length);
    this.#reader.close();
    this.#connection.setIdleTimeout(0, () => {});
    open.add(this.#connection);
    this.#peer.onOpen(protocol);
  }

  onBody(): void {}
  onMessageEnd(): void {}
  setReading(): void {}

  onMalformed(error: Error): void {
    this.fail(error);
  }

  // Messages

  onDecoded(event: NetEvent, argument: unknown): void {
    if (this.#isOver) return;
    if (event === NetEvent.Message) {
      this.#peer.onMessage(argument as string | ArrayBuffer);
      return;
    }
    const [code, text] = argument as [number, string];
    this.close(code === NO_STATUS ? undefined : code, "");
    if (event === NetEvent.BadFrame) {
      this.fail(new Error(`the server sent ${text}`));
      return;
    }
    this.#farewell = { code, reason: text };
    // Not an idle timeout, which a server could put off by sending more.
    this.#connection.whenDrained(() => {
      this.#linger = new NetTimer(() => this.onEnd());
      this.#linger.set(LONGEST_LINGER_MS);
    });
    this.#peer.onClosing();
  }

  send(data: string | Uint8Array): void {
    this.#justSent += native.sendFrame(this.#connection.id, typeof data === "string" ? TEXT : BINARY, data);
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    native.enqueueMicrotask(this.#flush);
  }

  readonly #flush = (): void => {
    this.#isFlushDue = false;
    this.#unsent = Math.min(this.#unsent + this.#justSent, native.flushFrames(this.#connection.id));
    this.#justSent = 0;
  };

  /** It never falls while the code that has sent something is still running. */
  get bufferedAmount(): number {
    if (!this.#isFlushDue && !this.#isOver && this.#unsent > 0) this.#flush();
    return this.#unsent + this.#justSent;
  }

  // Closing

  /** A second close frame is not sent. */
  close(code: number | undefined, reason: string): void {
    const payload = code === undefined ? [] : [code >> 8, code & 0xff, ...encodeUtf8(reason)];
    native.sendFrame(this.#connection.id, CLOSE, new Uint8Array(payload));
    this.#connection.setIdleTimeout(LONGEST_CLOSING_MS, () =>
      this.fail(new Error("the server did not answer the close frame")),
    );
  }

  onEnd(): void {
    this.fail(new Error("the server closed the connection without a close frame"));
  }

  onError(error: Error): void {
    this.fail(error);
  }

  /** Once the server has sent its close frame, no way of ending is a failure. */
  fail(error: Error): void {
    if (this.#isOver) return;
    if (open.delete(this.#connection)) this.#flush();
    this.#isOver = true;
    this.#reader.close();
    this.#linger?.close();
    this.#connection.close(() => this.#peer.onClosed(this.#farewell ?? error));
  }
}
