// https://nodejs.org/api/http.html#class-httpincomingmessage
import { adopting } from "../net/inheritance.bundle.ts";
import type { Socket } from "../net/tcp.bundle.ts";
import { nodeError } from "../node/node.bundle.ts";
import { Readable } from "../node/node_stream.bundle.ts";
import type { Head, MessageReader } from "./messages.bundle.ts";

export type IncomingHeaders = Record<string, string | string[] | undefined>;

export const MAX_HEADER_SIZE = 16 * 1024;

/** Of these, Node.js keeps only the first. */
const SINGLE_FIELDS = new Set(
  `age authorization content-length content-type etag expires from host if-modified-since if-unmodified-since
   last-modified location max-forwards proxy-authorization referer retry-after server user-agent`.split(/\s+/),
);

function combine(fields: string[]): IncomingHeaders {
  const headers: IncomingHeaders = {};
  for (let i = 0; i < fields.length; i += 2) {
    const key = (fields[i] as string).toLowerCase();
    const value = fields[i + 1] as string;
    const earlier = headers[key];
    if (key === "set-cookie") {
      if (earlier) (earlier as string[]).push(value);
      else headers[key] = [value];
    } else if (typeof earlier !== "string") {
      headers[key] = value;
    } else if (!SINGLE_FIELDS.has(key)) {
      headers[key] = earlier + (key === "cookie" ? "; " : ", ") + value;
    }
  }
  return headers;
}

function distinct(fields: string[]): Record<string, string[]> {
  const headers: Record<string, string[]> = Object.create(null);
  for (let i = 0; i < fields.length; i += 2) {
    const key = (fields[i] as string).toLowerCase();
    headers[key] ??= [];
    headers[key].push(fields[i + 1] as string);
  }
  return headers;
}

export const connectionReset = (message: string) => nodeError(Error, "ECONNRESET", message);

/** Fills a message in from its head. `reader` is resumed whenever the message wants more of its body. */
export let beginIncoming: (message: IncomingMessage, head: Head, reader: MessageReader) => void;
export let endIncoming: (message: IncomingMessage, trailers: string[]) => void;

/** Once the response is sent, a request's body that nobody reads must not hold its connection up. */
export let dumpIfUnread: (message: IncomingMessage) => void;

/** Has Readable's methods, and leaves calling its constructor to the subclass. */
const UnstartedReadable = function Unstarted() {} as unknown as typeof Readable;
Object.setPrototypeOf(UnstartedReadable.prototype, Readable.prototype);

/** Most requests have no body and nobody reads them, so the stream starts only when something looks at its state. */
export class IncomingMessage extends adopting(UnstartedReadable) {
  socket: Socket | null;
  httpVersion = "";
  httpVersionMajor = 0;
  httpVersionMinor = 0;
  headers: IncomingHeaders = {};
  rawHeaders: string[] = [];
  trailers: IncomingHeaders = {};
  rawTrailers: string[] = [];
  complete = false;
  aborted = false;
  upgrade = false;
  url = "";
  method: string | null = null;
  statusCode: number | null = null;
  statusMessage: string | null = null;
  declare req: unknown;
  // By these two, `pipeline` knows to leave a request's socket open for the response.
  _consuming = false;
  _dumped = false;
  declare _events: object | undefined;
  #reader: MessageReader | undefined;
  #streamState: object | undefined;

  constructor(socket: Socket | null) {
    super();
    this.socket = socket;
  }

  get _readableState(): object | undefined {
    if (this.#streamState) return this.#streamState;
    Reflect.apply(Readable, this, []);
    if (this.complete) this.push(null);
    if (this._dumped) this.resume();
    return this.#streamState;
  }

  set _readableState(state: object | undefined) {
    this.#streamState = state;
  }

  get connection(): Socket | null {
    return this.socket;
  }

  set connection(socket: Socket | null) {
    this.socket = socket;
  }

  get headersDistinct(): Record<string, string[]> {
    return distinct(this.rawHeaders);
  }

  get trailersDistinct(): Record<string, string[]> {
    return distinct(this.rawTrailers);
  }

  setTimeout(delayMs: number, callback?: () => void): this {
    if (callback) this.on("timeout", callback);
    this.socket?.setTimeout(delayMs);
    return this;
  }

  /** Throws the rest of the body away. */
  _dump(): void {
    this._dumped = true;
    this.removeAllListeners("data");
    this.resume();
    this.#reader?.resume();
  }

  override _read(): void {
    this._consuming = true;
    this.#reader?.resume();
  }

  override _destroy(error: Error | null, callback: (error: Error | null) => void): void {
    if (!this.complete || !this.readableEnded) {
      this.aborted = true;
      this.emit("aborted");
    }
    // After a whole message, the socket may already be another's.
    if (!this.complete) this.socket?.destroy(error);
    if (!this.socket) this._dump();
    callback(this.listenerCount("error") > 0 ? error : null);
  }

  static {
    beginIncoming = (message, { methodOrStatus, target, version, fields, upgrade }, reader) => {
      message.#reader = reader;
      message.httpVersionMajor = Math.trunc(version / 10);
      message.httpVersionMinor = version % 10;
      message.httpVersion = version === 11 ? "1.1" : (version / 10).toFixed(1);
      message.rawHeaders = fields;
      message.headers = combine(fields);
      message.upgrade = upgrade;
      if (typeof methodOrStatus === "string") {
        message.method = methodOrStatus;
        message.url = target;
      } else {
        message.statusCode = methodOrStatus;
        message.statusMessage = target;
      }
    };
    endIncoming = (message, trailers) => {
      message.#reader = undefined;
      message.complete = true;
      if (trailers.length > 0) Object.assign(message, { rawTrailers: trailers, trailers: combine(trailers) });
      if (message.#streamState) message.push(null);
    };
    dumpIfUnread = (message) => {
      if (!message.#streamState && !message._events) message._dumped = true;
      else if (message.readableFlowing === null || (message.isPaused() && !message._consuming)) message._dump();
    };
  }
}
