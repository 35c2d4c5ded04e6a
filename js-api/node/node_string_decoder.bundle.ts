// https://nodejs.org/api/string_decoder.html
import { invalidArgType } from "./node.bundle.ts";
import { Buffer, encodingOf } from "./node_buffer.bundle.ts";

interface Decoder {
  encoding: string;
  /** The start of a character whose end is yet to come. */
  [PENDING]: Buffer;
  write(chunk: unknown): string;
}

const PENDING = Symbol("pending");
const NOTHING = Buffer.alloc(0);

function unfinishedUtf8(bytes: Uint8Array): number {
  for (let count = 1; count <= Math.min(3, bytes.length); count++) {
    // The ones at the top of a byte: one if it continues a character, or else that character's length.
    const ones = Math.clz32(~((bytes.at(-count) as number) << 24));
    if (ones !== 1) return ones > count && ones <= 4 ? count : 0;
  }
  return 0;
}

function unfinishedUtf16(bytes: Uint8Array): number {
  const odd = bytes.length % 2;
  const endsInLeadSurrogate = ((bytes.at(-1 - odd) ?? 0) & 0xfc) === 0xd8;
  return odd + (endsInLeadSurrogate ? 2 : 0);
}

/** How many bytes at the end must wait for more. */
function unfinished(bytes: Uint8Array, encoding: string): number {
  if (encoding === "utf8") return unfinishedUtf8(bytes);
  if (encoding === "utf16le") return unfinishedUtf16(bytes);
  return encoding.startsWith("base64") ? bytes.length % 3 : 0;
}

/** Not a class, since packages inherit from it with `StringDecoder.call(this)`. */
export function StringDecoder(this: Decoder, encoding?: string): void {
  this.encoding = encodingOf(encoding).name;
  this[PENDING] = NOTHING;
}

Object.assign(StringDecoder.prototype, {
  write(this: Decoder, chunk: unknown): string {
    if (typeof chunk === "string") return chunk;
    if (!ArrayBuffer.isView(chunk)) throw invalidArgType("buf", "an instance of Buffer, TypedArray or DataView", chunk);
    const fresh = Buffer.from(chunk.buffer as ArrayBuffer, chunk.byteOffset, chunk.byteLength);
    const bytes = this[PENDING] === NOTHING ? fresh : Buffer.concat([this[PENDING], fresh]);
    const end = bytes.length - unfinished(bytes, this.encoding);
    this[PENDING] = end === bytes.length ? NOTHING : Buffer.from(bytes.subarray(end));
    return bytes.toString(this.encoding, 0, end);
  },

  end(this: Decoder, chunk?: unknown): string {
    const text = (chunk === undefined ? "" : this.write(chunk)) + this[PENDING].toString(this.encoding);
    this[PENDING] = NOTHING;
    return text;
  },
});
