// https://nodejs.org/api/buffer.html#buffers-and-character-encodings
import { native } from "../native.ts";
import { Charset } from "../natives.capnp.ts";
import { nodeError } from "./node.bundle.ts";

declare module "../native.ts" {
  interface Native {
    /** Undefined if it is too long for a string. */
    bufferDecode(charset: Charset, bytes: Uint8Array, start: number, end: number): string | undefined;
    bufferEncode(charset: Charset, text: string, bytes: Uint8Array, start: number, end: number): number;
    bufferUtf8Length(text: string): number;
    bufferCompare(first: Uint8Array, second: Uint8Array): number;
    bufferFind(needle: Uint8Array, bytes: Uint8Array, start: number, end: number): number;
    bufferFindLast(needle: Uint8Array, bytes: Uint8Array, start: 0, end: number): number;
    bufferIsUtf8(bytes: ArrayBufferView): boolean;
    bufferIsAscii(bytes: ArrayBufferView): boolean;
  }
}

export interface Encoding {
  readonly name: string;
  /** Exact for valid text, and never too little. */
  byteLength(text: string): number;
  /** Returns the number of bytes written. */
  write(text: string, bytes: Uint8Array, start: number, end: number): number;
  read(bytes: Uint8Array, start: number, end: number): string;
}

export const MAX_STRING_LENGTH = 2 ** 29 - 24;

/** A plain view, whatever the class of `bytes` is. */
export function viewOf(bytes: ArrayBufferView, start = 0, end = bytes.byteLength): Uint8Array {
  return new Uint8Array(bytes.buffer, bytes.byteOffset + start, Math.max(0, end - start));
}

const rangeOf = (bytes: Uint8Array, start: number, end: number) =>
  start === 0 && end === bytes.length ? bytes : viewOf(bytes, start, end);

function charset(name: string, kind: Charset, byteLength: Encoding["byteLength"]): Encoding {
  return {
    name,
    byteLength,
    write: (text, bytes, start, end) => native.bufferEncode(kind, text, bytes, start, end),
    read(bytes, start, end) {
      const text = native.bufferDecode(kind, bytes, start, end);
      if (text !== undefined) return text;
      throw nodeError(Error, "ERR_STRING_TOO_LONG", `A string can have at most ${MAX_STRING_LENGTH} characters`);
    },
  };
}

/** Node.js takes both alphabets, skips other characters, and stops at the padding. */
function tidyBase64(text: string): string {
  const digits = (text.split("=", 1)[0] as string).replace(/[^\w+/-]+/g, "").replaceAll("-", "+");
  return (digits.length % 4 === 1 ? digits.slice(0, -1) : digits).replaceAll("_", "/");
}

function base64(alphabet: "base64" | "base64url"): Encoding {
  const options = { alphabet, omitPadding: alphabet === "base64url" };
  const byteLength = (text: string) =>
    Math.floor(((text.length - (text.endsWith("==") ? 2 : text.endsWith("=") ? 1 : 0)) * 3) / 4);
  return {
    name: alphabet,
    byteLength,
    write(text, bytes, start, end) {
      const target = rangeOf(bytes, start, end);
      try {
        // V8 would leave out a group of three bytes that fits only in part.
        if (byteLength(text) <= target.length) return target.setFromBase64(text, options).written;
      } catch {}
      const decoded = Uint8Array.fromBase64(tidyBase64(text)).subarray(0, target.length);
      target.set(decoded);
      return decoded.length;
    },
    read: (bytes, start, end) => rangeOf(bytes, start, end).toBase64(options),
  };
}

const hex: Encoding = {
  name: "hex",
  byteLength: (text) => text.length >>> 1,
  write(text, bytes, start, end) {
    const target = rangeOf(bytes, start, end);
    try {
      return target.setFromHex(text).written;
    } catch {
      // Node.js takes the pairs before the first that is wrong.
      return target.setFromHex(text.slice(0, text.search(/[^\da-f]|$/i) & ~1)).written;
    }
  },
  read: (bytes, start, end) => rangeOf(bytes, start, end).toHex(),
};

/** From this size on, the vector instructions of `utf8ToString` pay for a view. */
const LONG_TEXT = 1024;
const plainUtf8 = charset("utf8", Charset.Utf8, (text) => native.bufferUtf8Length(text));

export const utf8: Encoding = {
  ...plainUtf8,
  read: (bytes, start, end) =>
    end - start >= LONG_TEXT && end - start <= MAX_STRING_LENGTH
      ? native.utf8ToString(rangeOf(bytes, start, end), false)
      : plainUtf8.read(bytes, start, end),
};

const latin1 = charset("latin1", Charset.Latin1, (text) => text.length);
const utf16le = charset("utf16le", Charset.Utf16, (text) => text.length * 2);

const ascii: Encoding = {
  ...latin1,
  name: "ascii",
  read(bytes, start, end) {
    const range = viewOf(bytes, start, end);
    return latin1.read(native.bufferIsAscii(range) ? range : range.map((byte) => byte & 0x7f), 0, range.length);
  },
};

export const encodings = new Map<string, Encoding>([
  ...[utf8, latin1, utf16le, ascii, hex, base64("base64"), base64("base64url")].map((it) => [it.name, it] as const),
  ["utf-8", utf8],
  ["binary", latin1],
  ["ucs2", utf16le],
  ["ucs-2", utf16le],
  ["utf-16le", utf16le],
]);

export function encodingOf(name: unknown): Encoding {
  if (name === undefined || name === null || name === "") return utf8;
  const encoding = encodings.get(name as string) ?? encodings.get(`${name}`.toLowerCase());
  if (!encoding) throw nodeError(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${name}`);
  return encoding;
}
