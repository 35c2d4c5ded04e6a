// https://encoding.spec.whatwg.org/#interface-textdecoderstream and #interface-textencoderstream
import {
  defineTransformPair,
  TransformStream,
  type TransformStreamDefaultController,
} from "../streams/streams.bundle.ts";
import { defineInterface, PlatformObject, toBytes, toDomString } from "../webidl.ts";
import { TextDecoder } from "./text_decoder.ts";
import { encodeUtf8 } from "./utf8.ts";

const MORE_FOLLOWS = { stream: true };

function enqueueAny<T extends string | Uint8Array>(controller: TransformStreamDefaultController<T>, chunk: T): void {
  if (chunk.length > 0) controller.enqueue(chunk);
}

export class TextDecoderStream extends PlatformObject {
  readonly #decoder: TextDecoder;
  readonly #transform = new TransformStream<unknown, string>({
    transform: (chunk, controller) =>
      enqueueAny(controller, this.#decoder.decode(toBytes(chunk, "A chunk"), MORE_FOLLOWS)),
    flush: (controller) => enqueueAny(controller, this.#decoder.decode()),
  });

  constructor(label: unknown = "utf-8", options: unknown = undefined) {
    super();
    this.#decoder = new TextDecoder(label, options);
  }

  get encoding(): string {
    return this.#decoder.encoding;
  }

  get fatal(): boolean {
    return this.#decoder.fatal;
  }

  get ignoreBOM(): boolean {
    return this.#decoder.ignoreBOM;
  }

  static {
    defineTransformPair(TextDecoderStream, (stream) => stream.#transform);
  }
}

export class TextEncoderStream extends PlatformObject {
  /** A high surrogate that ended the last chunk. */
  #unfinished = "";
  readonly #transform = new TransformStream<unknown, Uint8Array>({
    transform: (chunk, controller) => {
      const text = this.#unfinished + toDomString(chunk);
      this.#unfinished = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.slice(-1) : "";
      enqueueAny(controller, encodeUtf8(this.#unfinished === "" ? text : text.slice(0, -1)));
    },
    flush: (controller) => enqueueAny(controller, encodeUtf8(this.#unfinished)),
  });

  get encoding(): string {
    return "utf-8";
  }

  static {
    defineTransformPair(TextEncoderStream, (stream) => stream.#transform);
  }
}

defineInterface({ TextDecoderStream }, ["encoding", "fatal", "ignoreBOM", "readable", "writable"]);
defineInterface({ TextEncoderStream }, ["encoding", "readable", "writable"]);
