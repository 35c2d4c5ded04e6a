// https://fetch.spec.whatwg.org/#concept-body. A stream costs far more than a small body does, so
// there is none until a script asks for it.
import { type Blob, bytesOfBlob, isBlob } from "../blob/blob.bundle.ts";
import { decodeUtf8, encodeUtf8 } from "../encoding/utf8.ts";
import { native } from "../native.ts";
import { isDisturbed, isReadableStream, ReadableStream } from "../streams/streams.bundle.ts";
import { URLSearchParams } from "../url/search_params.ts";
import { isObject, toUsvString } from "../webidl.ts";
import { entriesOf } from "./form_data.ts";
import { encodeMultipart } from "./multipart.ts";

/** Where a body's bytes come from. Each chunk fills a buffer of its own, unless it is from a script's stream. */
export interface Source {
  /** Undefined at the end. One call at a time. */
  read(): Promise<Uint8Array | undefined>;
  cancel(reason: unknown): unknown;
}

/** What can be sent more than once. Nobody writes to the bytes. */
export type Content = string | Uint8Array;

function toBytes(content: Content): Uint8Array {
  return typeof content === "string" ? encodeUtf8(content) : content.slice();
}

export function concatenate(chunks: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}

function sourceOfContent(content: Content): Source {
  let left: Content | undefined = content;
  return {
    async read() {
      const bytes = left?.length ? toBytes(left) : undefined;
      left = undefined;
      return bytes;
    },
    cancel() {},
  };
}

function sourceOfStream(stream: ReadableStream<unknown>): Source {
  const reader = stream.getReader();
  return {
    async read() {
      const { done, value } = await reader.read();
      if (done || value instanceof Uint8Array) return value as Uint8Array | undefined;
      throw new TypeError("A body's stream may only give Uint8Arrays");
    },
    cancel: (reason) => reader.cancel(reason).catch(() => {}),
  };
}

/** The stream takes each chunk's buffer for its own. */
function streamOfSource(source: Source): ReadableStream<Uint8Array> {
  let cancelled = false;
  return new ReadableStream({
    type: "bytes",
    async pull(controller) {
      const chunk = await source.read();
      if (cancelled) return;
      if (chunk) return controller.enqueue(chunk as Uint8Array<ArrayBuffer>);
      controller.close();
      controller.byobRequest?.respond(0);
    },
    async cancel(reason) {
      cancelled = true;
      await source.cancel(reason);
    },
  });
}

export class Body {
  readonly content: Content | undefined;
  #source: Source | undefined;
  #stream: ReadableStream<unknown> | undefined;
  #taken = false;

  constructor(content: Content | undefined, source?: Source, stream?: ReadableStream<unknown>) {
    this.content = content;
    this.#source = source;
    this.#stream = stream;
  }

  get stream(): ReadableStream<unknown> {
    if (!this.#stream) {
      this.#stream = streamOfSource(this.#ownSource());
      if (this.#taken) this.#stream.getReader();
    }
    return this.#stream;
  }

  get used(): boolean {
    return this.#taken || (this.#stream !== undefined && isDisturbed(this.#stream));
  }

  #ownSource(): Source {
    return this.#source ?? sourceOfContent(this.content as Content);
  }

  requireUsable(): void {
    if (this.used) throw new TypeError("The body has already been read");
    if (this.#stream?.locked) throw new TypeError("The body's stream is locked to a reader");
  }

  /** Uses the body up. */
  take(): Source {
    this.requireUsable();
    this.#taken = true;
    return this.#stream ? sourceOfStream(this.#stream) : this.#ownSource();
  }

  /** A new body in the place of this one, which is then used up. */
  transfer(): Body {
    const source = this.take();
    if (this.content !== undefined) return new Body(this.content);
    // The script's own chunks must keep their buffers.
    const read = async () => {
      let chunk = await source.read();
      while (chunk?.length === 0) chunk = await source.read();
      return chunk && new Uint8Array(chunk);
    };
    return new Body(undefined, { read, cancel: source.cancel });
  }

  /** https://fetch.spec.whatwg.org/#concept-body-clone */
  clone(): Body {
    this.requireUsable();
    if (this.content !== undefined) return new Body(this.content);
    const [first, second] = this.stream.tee();
    this.#source = undefined;
    this.#stream = first;
    return new Body(undefined, undefined, second);
  }

  /** They fill a buffer that nothing else refers to. */
  async readBytes(): Promise<Uint8Array> {
    const isOurs = !this.#stream;
    const source = this.take();
    const chunks: Uint8Array[] = [];
    for (let chunk = await source.read(); chunk; chunk = await source.read()) chunks.push(chunk);
    return isOurs && chunks.length === 1 ? (chunks[0] as Uint8Array) : concatenate(chunks);
  }

  async readText(): Promise<string> {
    if (this.#stream || typeof this.content !== "string") return decodeUtf8(await this.readBytes());
    this.take();
    return this.content.startsWith("\ufeff") ? this.content.slice(1) : this.content;
  }
}

function ofBlob(blob: Blob, type: string): [Body, string] {
  return [new Body(bytesOfBlob(blob)), type];
}

function ofStream(stream: ReadableStream<unknown>): [Body, string] {
  const body = new Body(undefined, undefined, stream);
  body.requireUsable();
  return [body, ""];
}

/** As in Node.js, where this is how a file's stream is sent. */
async function* bytesOfIterable(chunks: AsyncIterable<unknown>): AsyncGenerator<unknown> {
  for await (const chunk of chunks) yield typeof chunk === "string" ? encodeUtf8(chunk) : chunk;
}

/** https://fetch.spec.whatwg.org/#concept-bodyinit-extract. The type is empty if there is none. */
export function extractBody(init: unknown): [body: Body, type: string] {
  if (isObject(init)) {
    if (ArrayBuffer.isView(init)) {
      return [new Body(new Uint8Array(init.buffer, init.byteOffset, init.byteLength).slice()), ""];
    }
    if (native.isArrayBuffer(init)) return [new Body(new Uint8Array(init).slice()), ""];
    if (init instanceof URLSearchParams) {
      return [new Body(init.toString()), "application/x-www-form-urlencoded;charset=UTF-8"];
    }
    if (isBlob(init)) return ofBlob(init, init.type);
    if (isReadableStream(init)) return ofStream(init);
    const entries = entriesOf(init);
    if (entries) return ofBlob(...encodeMultipart(entries));
    if (Symbol.asyncIterator in init)
      return ofStream(ReadableStream.from(bytesOfIterable(init as AsyncIterable<unknown>)));
  }
  return [new Body(toUsvString(init)), "text/plain;charset=UTF-8"];
}
