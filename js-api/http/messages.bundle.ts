// Reading HTTP/1.1 messages, for fetch and for Node's `http`. parser.cc does the parsing.
import { native } from "../native.ts";

type Parsed = [
  used: number,
  keepAlive: boolean,
  upgrade: boolean,
  head: [methodOrStatus: string | number, target: string, version: number, fields: string] | undefined,
  body: ArrayBuffer | undefined,
  last: /* trailers */ string | [code: string, reason: string] | undefined,
];

declare module "../native.ts" {
  interface Native {
    openHttpParser(isRequest: boolean, maxHeadBytes: number): number;
    closeHttpParser(id: number): void;
    parseHttp(id: number, bytes: Uint8Array, start: number, end: number, expectsBody: boolean): Parsed;
  }
}

export interface Head {
  methodOrStatus: string | number;
  /** The URL of a request, or the reason phrase of a response. */
  target: string;
  /** 11 for HTTP/1.1. */
  version: number;
  /** Names and values by turns. */
  fields: string[];
  keepAlive: boolean;
  upgrade: boolean;
}

export interface MessageHandler {
  onHead(head: Head): void;
  /** The buffer is the handler's to keep. */
  onBody(buffer: ArrayBuffer): void;
  onMessageEnd(trailers: string[], keepAlive: boolean): void;
  /** The last call. */
  onMalformed(error: Error & { code: string }): void;
  /** Whether the reader has room for more bytes. */
  setReading(reading: boolean): void;
}

const NOTHING = new Uint8Array();

function toFields(lines: string): string[] {
  return lines === "" ? [] : lines.split("\n");
}

/** How many idle milliseconds a `Keep-Alive` header allows, less a margin for the way there. */
export function idleAllowanceMs(keepAlive: string | undefined): number {
  const seconds = keepAlive && /\btimeout=(\d+)/.exec(keepAlive)?.[1];
  return seconds ? Number(seconds) * 1000 - 1000 : Number.POSITIVE_INFINITY;
}

const IDEMPOTENT_METHODS = ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"];

/** Whether it does no harm if a server acts on the request twice: https://www.rfc-editor.org/rfc/rfc9110#section-9.2.2 */
export function isIdempotent(method: string): boolean {
  return IDEMPOTENT_METHODS.includes(method);
}

/** What some servers say as they close an idle connection. It may have crossed a request on the way. */
export function isIdleFarewell({ methodOrStatus, keepAlive }: Head): boolean {
  return methodOrStatus === 408 && !keepAlive;
}

/** The line that starts a chunk: https://www.rfc-editor.org/rfc/rfc9112#section-7.1 */
export function chunkHead(size: number): string {
  return `${size.toString(16)}\r\n`;
}

/** While it is paused it keeps at most the bytes of one read, and then has reading stopped. */
export class MessageReader {
  /** False for the answer to a HEAD or CONNECT request. */
  expectsBody = true;
  readonly #handler: MessageHandler;
  #parser: number | undefined;
  #paused = false;
  #parsing = false;
  #reading = true;
  /** What is yet to be parsed. */
  #bytes: Uint8Array = NOTHING;
  #start = 0;
  #end = 0;
  #onFinished: (() => void) | undefined;

  constructor(isRequest: boolean, maxHeadBytes: number, handler: MessageHandler) {
    this.#handler = handler;
    this.#parser = native.openHttpParser(isRequest, maxHeadBytes >>> 0);
  }

  get hasBytesLeft(): boolean {
    return this.#start < this.#end;
  }

  /** Keeps no reference to the bytes. */
  feed(bytes: Uint8Array, length: number): void {
    if (this.hasBytesLeft) {
      const joined = new Uint8Array(this.#end - this.#start + length);
      joined.set(this.takeRest());
      joined.set(bytes.subarray(0, length), joined.length - length);
      this.#hold(joined, joined.length);
    } else {
      this.#hold(bytes, length);
    }
    try {
      this.#parse();
    } finally {
      const rest = this.takeRest();
      this.#hold(rest, rest.length);
    }
  }

  /** No more bytes will come. Calls back once all that did come have been parsed. */
  finish(onFinished: () => void): void {
    this.#onFinished = onFinished;
    this.#parse();
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    if (!this.#paused) return;
    this.#paused = false;
    this.#parse();
  }

  /** The bytes that follow the message, for another protocol. */
  takeRest(): Uint8Array {
    if (!this.hasBytesLeft) return NOTHING;
    const rest = new Uint8Array(this.#bytes.subarray(this.#start, this.#end));
    this.#hold(NOTHING, 0);
    return rest;
  }

  /** The handler hears no more. */
  close(): void {
    if (this.#parser !== undefined) native.closeHttpParser(this.#parser);
    this.#parser = undefined;
  }

  #hold(bytes: Uint8Array, length: number): void {
    this.#bytes = bytes;
    this.#start = 0;
    this.#end = length;
  }

  #parse(): void {
    if (this.#parsing) return;
    this.#parsing = true;
    try {
      while (this.hasBytesLeft && !this.#paused && this.#parser !== undefined) this.#step(this.#parser);
    } finally {
      this.#parsing = false;
    }
    if (this.#parser === undefined) return;
    if (this.#reading === this.hasBytesLeft) {
      this.#reading = !this.#reading;
      this.#handler.setReading(this.#reading);
    }
    const onFinished = this.#onFinished;
    if (!onFinished || this.hasBytesLeft) return;
    this.#onFinished = undefined;
    this.#step(this.#parser);
    onFinished();
  }

  #step(parser: number): void {
    const [used, keepAlive, upgrade, head, body, last] = native.parseHttp(
      parser,
      this.#bytes,
      this.#start,
      this.#end,
      this.expectsBody,
    );
    this.#start += used;
    const handler = this.#handler;
    const fault = Array.isArray(last) ? last : undefined;
    // Some heads are found to be malformed only at their end. Nobody should act on those.
    if (head && (body || !fault)) {
      const fields = toFields(head[3]);
      handler.onHead({ methodOrStatus: head[0], target: head[1], version: head[2], fields, keepAlive, upgrade });
    }
    if (body && this.#parser !== undefined) handler.onBody(body);
    if (this.#parser === undefined) return;
    if (typeof last === "string") handler.onMessageEnd(toFields(last), keepAlive);
    if (!fault) return;
    const [code, reason] = fault;
    this.close();
    handler.onMalformed(Object.assign(new Error(`Parse Error: ${reason}`), { code, reason }));
  }
}
