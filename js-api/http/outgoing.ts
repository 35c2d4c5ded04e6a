// https://nodejs.org/api/http.html#class-httpoutgoingmessage
import { byteLengthOf, HIGH_WATER_MARK } from "../net/sockets.bundle.ts";
import { type Socket, toSendable } from "../net/tcp.bundle.ts";
import { invalidArgType, nodeError } from "../node/node.bundle.ts";
import { nextTick } from "../timers/timers.ts";
import { type Fields, HeaderStore, serializeFields } from "./fields.ts";
import { chunkHead } from "./messages.bundle.ts";
import { EarlyOutlet, type Outlet } from "./wire.ts";

type Callback = (error?: Error | null) => void;

/** What a message's kind and peer allow. */
export interface Framing {
  hasBody: boolean;
  canChunk: boolean;
  /** Whether to say that a body is empty. */
  statesZero: boolean;
  /** The lines that go with `Connection: keep-alive`. */
  keepAliveLines: string;
}

/** Gives a message its socket. `onFinish` is called once all of it is sent. */
export let attachOutgoing: (message: OutgoingMessage, socket: Socket, outlet: Outlet, onFinish: () => void) => void;
/** Takes its socket away again. `sent` is what it has written, and goes to the next one. */
export let detachOutgoing: (message: OutgoingMessage, sent: EarlyOutlet) => void;
/** Its exchange is over, one way or another. */
export let closeOutgoing: (message: OutgoingMessage) => void;

function toData(chunk: unknown, encoding: unknown): string | Uint8Array {
  if (typeof chunk === "string" || chunk instanceof Uint8Array) {
    return toSendable(chunk, typeof encoding === "string" ? encoding : undefined);
  }
  throw invalidArgType("chunk", "of type string or an instance of Buffer or Uint8Array", chunk);
}

const destroyedError = () => nodeError(Error, "ERR_STREAM_DESTROYED", "Cannot call write after a stream was destroyed");

export class OutgoingMessage extends HeaderStore {
  socket: Socket | null = null;
  writable = true;
  /** `end` has been called. */
  finished = false;
  destroyed = false;
  chunkedEncoding = false;
  shouldKeepAlive = true;
  #outlet: Outlet | undefined;
  #onFinish: (() => void) | undefined;
  #headQueued = false;
  #hasBody = true;
  /** Known if the head is settled only by `end`. */
  #bodyLength: number | undefined;
  #trailers = "";
  #unsentBytes = 0;
  /** Of writes that are not yet sent. */
  #callbacks: Callback[] | undefined;
  #flushing = false;
  #needsDrain = false;
  #allSent = false;
  #closed = false;
  #error: Error | null = null;

  get connection(): Socket | null {
    return this.socket;
  }

  get writableEnded(): boolean {
    return this.finished;
  }

  get writableFinished(): boolean {
    return this.#allSent;
  }

  get writableLength(): number {
    return this.#unsentBytes;
  }

  get writableNeedDrain(): boolean {
    return this.#needsDrain && !this.destroyed && !this.finished;
  }

  get writableHighWaterMark(): number {
    return HIGH_WATER_MARK;
  }

  get closed(): boolean {
    return this.#closed;
  }

  get errored(): Error | null {
    return this.#error;
  }

  /** Settles the head with `settleHead`. Middleware calls it under this name. */
  _implicitHeader(): void {
    throw nodeError(Error, "ERR_METHOD_NOT_IMPLEMENTED", "The _implicitHeader() method is not implemented");
  }

  /** https://www.rfc-editor.org/rfc/rfc9112#section-6 */
  protected settleHead(firstLine: string, ownLines: string, framing: Framing): void {
    const coding = this.fieldAt("transfer-encoding");
    const connection = this.fieldAt("connection");
    const length = this.#bodyLength;
    let lengthLine = "";
    this.#hasBody = framing.hasBody;
    if (coding !== undefined) {
      this.chunkedEncoding = framing.hasBody && /\bchunked\b/i.test(`${coding}`);
      if (!this.chunkedEncoding) this.shouldKeepAlive = false;
    } else if (framing.hasBody && this.fieldAt("content-length") === undefined) {
      if (length !== undefined && !(framing.canChunk && (this.#trailers || this.fieldAt("trailer")))) {
        if (length > 0 || framing.statesZero) lengthLine = `Content-Length: ${length}\r\n`;
      } else if (framing.canChunk) {
        this.chunkedEncoding = true;
        lengthLine = "Transfer-Encoding: chunked\r\n";
      } else {
        this.shouldKeepAlive = false;
      }
    }
    let head = firstLine + this.fieldLines() + ownLines;
    if (connection === undefined) {
      head += this.shouldKeepAlive ? `Connection: keep-alive\r\n${framing.keepAliveLines}` : "Connection: close\r\n";
    } else if (/\bclose\b/i.test(`${connection}`)) {
      this.shouldKeepAlive = false;
    }
    this._header = `${head}${lengthLine}\r\n`;
  }

  /** Text that goes out before the head. */
  protected sendInterim(text: string, callback?: Callback): void {
    this.#out.queue(text);
    this.#flushSoon(callback);
  }

  get #out(): Outlet {
    this.#outlet ??= new EarlyOutlet();
    return this.#outlet;
  }

  #queue(data: string | Uint8Array, isLast: boolean): void {
    let size = byteLengthOf(data);
    if (!this._header) {
      if (isLast) this.#bodyLength = size;
      this._implicitHeader();
    }
    let before = this.#headQueued ? "" : (this._header as string);
    let after = "";
    this.#headQueued = true;
    if (!this.#hasBody) size = 0;
    if (this.chunkedEncoding && size > 0) {
      before += chunkHead(size);
      after = "\r\n";
    }
    if (this.chunkedEncoding && isLast) after += `0\r\n${this.#trailers}\r\n`;
    if (!this.destroyed) this.#out.queue(before, size > 0 ? data : "", after);
    this.#unsentBytes += size;
  }

  /** What is written in one tick leaves in one system call. */
  #flushSoon(callback: Callback | undefined): void {
    if (callback) {
      this.#callbacks ??= [];
      this.#callbacks.push(callback);
    }
    if (this.#flushing) return;
    this.#flushing = true;
    nextTick(() => {
      if (this.finished || this.destroyed) return;
      // A writer that was told to wait goes on in a later task, so that the loop turns however fast the peer is.
      if (!this.#needsDrain && this.#out.flush()) this.#onSent();
      else this.#out.whenDrained(() => this.finished || this.#onSent());
    });
  }

  #onSent(): void {
    const drains = this.writableNeedDrain;
    this.#flushing = this.#needsDrain = false;
    this.#unsentBytes = 0;
    this.#callBack(null);
    if (drains) this.emit("drain");
  }

  #callBack(error: Error | null): void {
    const callbacks = this.#callbacks;
    this.#callbacks = undefined;
    if (callbacks) for (const callback of callbacks) callback(error);
  }

  #refuse(callback: Callback | undefined): void {
    const error = this.finished ? nodeError(Error, "ERR_STREAM_WRITE_AFTER_END", "write after end") : destroyedError();
    const emits = !this.destroyed;
    nextTick(() => {
      callback?.(error);
      if (emits && !this.#closed) this.emit("error", error);
    });
  }

  write(chunk: unknown, encoding?: string | Callback, callback?: Callback): boolean {
    const done = typeof encoding === "function" ? encoding : callback;
    const data = toData(chunk, encoding);
    if (this.finished || this.destroyed) {
      this.#refuse(done);
      return false;
    }
    this.#queue(data, false);
    this.#needsDrain = this.#unsentBytes >= HIGH_WATER_MARK;
    this.#flushSoon(done);
    return !this.#needsDrain;
  }

  end(chunk?: unknown, encoding?: string | Callback, callback?: Callback): this {
    if (typeof chunk === "function") return this.#end(undefined, undefined, chunk as Callback);
    return this.#end(chunk, encoding, typeof encoding === "function" ? encoding : callback);
  }

  #end(chunk: unknown, encoding: unknown, callback: Callback | undefined): this {
    if (this.finished && chunk) {
      this.#refuse(callback);
      return this;
    }
    if (callback && this.#allSent) callback(nodeError(Error, "ERR_STREAM_ALREADY_FINISHED", "The message has ended"));
    else if (callback) this.once("finish", callback);
    if (this.finished) return this;
    this.#queue(chunk ? toData(chunk, encoding) : "", true);
    this.finished = true;
    if (this.destroyed) return this;
    const finish = () => {
      this.#allSent = true;
      this.#onSent();
      this.emit("finish");
      this.#onFinish?.();
    };
    if (this.#out.flush()) nextTick(finish);
    else this.#out.whenDrained(finish);
    return this;
  }

  flushHeaders(): void {
    if (this.finished) return;
    this.#queue("", false);
    this.#flushSoon(undefined);
  }

  addTrailers(trailers: Fields): void {
    this.#trailers = serializeFields(trailers);
  }

  /** The writes of one tick are always joined. */
  cork(): void {}
  uncork(): void {}

  setTimeout(delayMs: number, callback?: () => void): this {
    if (callback) this.on("timeout", callback);
    if (this.socket) this.socket.setTimeout(delayMs);
    else this.once("socket", (socket: Socket) => socket.setTimeout(delayMs));
    return this;
  }

  destroy(error?: Error): this {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.#error = error ?? null;
    this.socket?.destroy(error);
    return this;
  }

  static {
    attachOutgoing = (message, socket, outlet, onFinish) => {
      const early = message.#outlet as EarlyOutlet | undefined;
      message.socket = socket;
      message.#outlet = outlet;
      message.#onFinish = onFinish;
      early?.replay(outlet);
    };
    detachOutgoing = (message, sent) => {
      message.socket = null;
      message.#outlet = sent;
      message.#onFinish = undefined;
    };
    closeOutgoing = (message) => {
      if (message.#closed) return;
      message.destroyed = message.#closed = true;
      if (message.#callbacks) message.#callBack(destroyedError());
      message.emit("close");
    };
  }
}
