// https://compression.spec.whatwg.org/
import { followSignal } from "../events/abort.ts";
import {
  defineTransformPair,
  ReadableStream,
  type ReadableStreamDefaultController,
  WritableStream,
  type WritableStreamDefaultController,
} from "../streams/streams.bundle.ts";
import { defineInterface, PlatformObject, toEnum, toUnsharedBytes } from "../webidl.ts";
import { Codec, type Direction, FORMATS } from "./codec.bundle.ts";

/** Lets a script write a small input before it starts to read, as it can in Node.js. */
const QUEUE = { highWaterMark: 1 << 20, size: (chunk: Uint8Array) => chunk.length };

/**
 * Not a TransformStream, which would have to queue all that one chunk gives. A few kilobytes can
 * decompress to gigabytes, so this one stops inside a chunk while its reader is behind.
 */
class CodecStreams {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<unknown>;
  readonly #codec: Codec;
  #source!: ReadableStreamDefaultController<Uint8Array>;
  #sink!: WritableStreamDefaultController;
  #room: PromiseWithResolvers<void> | undefined;

  constructor(format: unknown, direction: Direction) {
    const codec = new Codec(toEnum(format, FORMATS, "The format"), direction);
    this.#codec = codec;
    this.readable = new ReadableStream(
      {
        start: (controller) => {
          this.#source = controller;
        },
        pull: () => this.#room?.resolve(),
        cancel: (reason) => this.#fail(reason),
      },
      QUEUE,
    );
    this.writable = new WritableStream({
      start: (controller) => {
        this.#sink = controller;
      },
      write: (chunk) => this.#enqueue(() => codec.push(toUnsharedBytes(chunk, "A chunk"))),
      close: () => this.#enqueue(() => codec.finish()).then(() => this.#source.close()),
      abort: (reason) => this.#fail(reason),
    });
  }

  async #enqueue(produce: () => Iterable<Uint8Array>): Promise<void> {
    try {
      for (const chunk of produce()) {
        this.#source.enqueue(chunk);
        if ((this.#source.desiredSize ?? 0) > 0) continue;
        this.#room = Promise.withResolvers();
        // An abort waits for the write in progress, which must therefore not wait for a reader.
        const { signal } = this.#sink;
        const unfollow = followSignal(signal, () => this.#room?.reject(signal.reason));
        if (!unfollow) throw signal.reason;
        await this.#room.promise.finally(unfollow);
      }
    } catch (error) {
      this.#fail(error);
      throw error;
    }
  }

  #fail(reason: unknown): void {
    this.#codec.close();
    this.#source.error(reason);
    this.#sink.error(reason);
    this.#room?.reject(reason);
  }
}

export class CompressionStream extends PlatformObject {
  readonly #streams: CodecStreams;
  declare readonly readable: ReadableStream<Uint8Array>;
  declare readonly writable: WritableStream<Uint8Array>;

  constructor(format: unknown) {
    super();
    this.#streams = new CodecStreams(format, "compress");
  }

  static {
    defineTransformPair(CompressionStream, (stream) => stream.#streams);
  }
}

export class DecompressionStream extends PlatformObject {
  readonly #streams: CodecStreams;
  declare readonly readable: ReadableStream<Uint8Array>;
  declare readonly writable: WritableStream<Uint8Array>;

  constructor(format: unknown) {
    super();
    this.#streams = new CodecStreams(format, "decompress");
  }

  static {
    defineTransformPair(DecompressionStream, (stream) => stream.#streams);
  }
}

defineInterface({ CompressionStream }, ["readable", "writable"]);
defineInterface({ DecompressionStream }, ["readable", "writable"]);
