// https://encoding.spec.whatwg.org/#interface-textdecoder
import { loadBundle } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { defineInterface, PlatformObject, toBytes, toDictionary, toDomString } from "../webidl.ts";
import { unfinishedUtf8 } from "./utf8.ts";

/** Turns one stream of bytes into text. */
export interface Decoder {
  /** Undefined at an error, if `fatal`. Unless `isLast`, it may leave the start of a character for the next call. */
  decode(bytes: Uint8Array, isLast: boolean, fatal: boolean): string | undefined;
  /** How many bytes it left. */
  unread: number;
}

export interface Encoding {
  readonly name: string;
  createDecoder(): Decoder;
}

class Utf8Decoder implements Decoder {
  unread = 0;

  decode(bytes: Uint8Array, isLast: boolean, fatal: boolean): string | undefined {
    this.unread = isLast ? 0 : unfinishedUtf8(bytes);
    return native.utf8ToString(this.unread === 0 ? bytes : bytes.subarray(0, -this.unread), fatal);
  }
}

export const UTF_8: Encoding = { name: "utf-8", createDecoder: () => new Utf8Decoder() };

/** https://encoding.spec.whatwg.org/#concept-encoding-get */
export function findEncoding(label: string): Encoding | undefined {
  if (label === "utf-8" || label === "utf8" || label === "UTF-8") return UTF_8;
  return loadBundle<typeof import("./charsets.bundle.ts")>("charsets").findByLabel(label);
}

const NO_BYTES = new Uint8Array();
const BOM = 0xfeff;

function concatenate(first: Uint8Array, second: Uint8Array): Uint8Array {
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  if (second.length > 0) both.set(second, first.length);
  return both;
}

export class TextDecoder extends PlatformObject {
  readonly #encoding: Encoding;
  readonly #fatal: boolean;
  readonly #ignoreBOM: boolean;
  /** Undefined between streams. */
  #decoder: Decoder | undefined;
  #unread = NO_BYTES;
  #expectsBom = false;

  constructor(label: unknown = "utf-8", options: unknown = undefined) {
    super();
    const name = toDomString(label);
    const { fatal, ignoreBOM } = toDictionary(options, "The options");
    const encoding = findEncoding(name);
    if (!encoding) {
      const code = "ERR_ENCODING_NOT_SUPPORTED";
      throw Object.assign(new RangeError(`The "${name}" encoding is not supported`), { code });
    }
    this.#encoding = encoding;
    this.#fatal = !!fatal;
    this.#ignoreBOM = !!ignoreBOM;
  }

  get encoding(): string {
    return this.#encoding.name;
  }

  get fatal(): boolean {
    return this.#fatal;
  }

  get ignoreBOM(): boolean {
    return this.#ignoreBOM;
  }

  decode(input: unknown = NO_BYTES, options: unknown = undefined): string {
    const given = toBytes(input, "The input");
    const isLast = options === undefined || !toDictionary(options, "The options").stream;
    const bytes = this.#unread === NO_BYTES ? given : concatenate(this.#unread, given);
    const decoder = this.#decoder ?? this.#startStream();
    this.#decoder = isLast ? undefined : decoder;
    this.#unread = NO_BYTES;
    const text = decoder.decode(bytes, isLast, this.#fatal);
    if (text === undefined) {
      const code = "ERR_ENCODING_INVALID_ENCODED_DATA";
      throw Object.assign(new TypeError(`The data is not valid ${this.#encoding.name}`), { code });
    }
    if (decoder.unread > 0) this.#unread = new Uint8Array(bytes.subarray(-decoder.unread));
    if (!this.#expectsBom || text === "") return text;
    this.#expectsBom = false;
    return text.charCodeAt(0) === BOM ? text.slice(1) : text;
  }

  #startStream(): Decoder {
    this.#expectsBom = !this.#ignoreBOM && (this.#encoding === UTF_8 || this.#encoding.name.startsWith("utf-16"));
    return this.#encoding.createDecoder();
  }
}

defineInterface({ TextDecoder }, ["encoding", "fatal", "ignoreBOM"]);
