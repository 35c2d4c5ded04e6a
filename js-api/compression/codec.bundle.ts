// zlib and Brotli, a bounded step at a time.
import { native } from "../native.ts";
import { PlatformObject } from "../webidl.ts";

export const FORMATS = ["brotli", "deflate", "deflate-raw", "gzip"] as const;
export type CompressionFormat = (typeof FORMATS)[number];
export type Direction = "compress" | "decompress";

declare module "../native.ts" {
  interface Native {
    openCodec(codec: Codec, format: CompressionFormat, compresses: boolean): void;
    /** Whether the data has ended, or what is wrong with it. Leaves in `counts` the bytes read and written. */
    stepCodec(
      codec: Codec,
      input: Uint8Array,
      output: Uint8Array,
      isLast: boolean,
      counts: Float64Array,
    ): boolean | string;
    closeCodec(codec: Codec): void;
  }
}

const output = new Uint8Array(1 << 16);
const counts = new Float64Array(2);

/** Its generators do no more work than the chunk that is asked for needs. They throw a TypeError on bad data. */
export class Codec extends PlatformObject {
  readonly #format: CompressionFormat;
  #ended = false;

  constructor(format: CompressionFormat, direction: Direction) {
    super();
    this.#format = format;
    native.openCodec(this, format, direction === "compress");
  }

  /** Whether the data has come to its end, or `close` was called. */
  get ended(): boolean {
    return this.#ended;
  }

  *push(bytes: Uint8Array): Generator<Uint8Array<ArrayBuffer>, void> {
    const rest = yield* this.pushToEnd(bytes);
    if (rest.length > 0) throw new TypeError(`There is more after the end of the ${this.#format} data`);
  }

  /** Returns what follows the end of the data. */
  pushToEnd(bytes: Uint8Array): Generator<Uint8Array<ArrayBuffer>, Uint8Array> {
    return this.#run(bytes, false);
  }

  *finish(): Generator<Uint8Array<ArrayBuffer>, void> {
    yield* this.#run(new Uint8Array(), true);
    if (this.#ended) return;
    this.close();
    throw new TypeError(`The ${this.#format} data is cut short`);
  }

  /** Frees the library's memory, without waiting for garbage to be collected. */
  close(): void {
    this.#ended = true;
    native.closeCodec(this);
  }

  *#run(bytes: Uint8Array, isLast: boolean): Generator<Uint8Array<ArrayBuffer>, Uint8Array> {
    let rest = bytes;
    for (let hasMore = true; hasMore && !this.#ended; ) {
      const result = native.stepCodec(this, rest, output, isLast, counts);
      if (result !== false) this.close();
      if (typeof result === "string") throw new TypeError(`The data is not valid ${this.#format}: ${result}`);
      const written = counts[1] as number;
      rest = rest.subarray(counts[0]);
      hasMore = rest.length > 0 || written === output.length;
      if (written > 0) yield output.slice(0, written);
    }
    return rest;
  }
}
