// https://encoding.spec.whatwg.org/#the-encoding
import { native } from "../native.ts";

declare module "../native.ts" {
  interface Native {
    latin1ToString(bytes: Uint8Array): string;
    utf16ToString(units: Uint16Array): string;
    /** Keeps a byte order mark. Malformed input gives U+FFFD, or undefined if `fatal`. */
    utf8ToString(bytes: Uint8Array, fatal: false): string;
    utf8ToString(bytes: Uint8Array, fatal: boolean): string | undefined;
    stringToUtf8(text: string): ArrayBuffer;
    /** Leaves in `counts` the code units read and the bytes written. */
    writeUtf8(text: string, destination: Uint8Array, counts: Uint32Array): void;
  }
}

/** V8 keeps an array of up to this size on its heap, where it is far cheaper to make. */
const LARGEST_ON_HEAP = 64;

/** Undefined unless the text is ASCII and short enough to stay on the heap, which a native call would move it off. */
export function encodeShortAscii<T extends Uint8Array>(text: string, type: new (length: number) => T): T | undefined {
  if (text.length > LARGEST_ON_HEAP) return undefined;
  const bytes = new type(text.length);
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 0x7f) return undefined;
    bytes[i] = code;
  }
  return bytes;
}

export function encodeUtf8(text: string): Uint8Array<ArrayBuffer> {
  return encodeShortAscii<Uint8Array<ArrayBuffer>>(text, Uint8Array) ?? new Uint8Array(native.stringToUtf8(text));
}

/** https://encoding.spec.whatwg.org/#utf-8-decode */
export function decodeUtf8(bytes: Uint8Array): string {
  const hasBom = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
  return native.utf8ToString(hasBom ? bytes.subarray(3) : bytes, false);
}

/** How many of the last bytes start a character that more bytes could complete. */
export function unfinishedUtf8(bytes: Uint8Array): number {
  for (let count = 1; count <= 3 && count <= bytes.length; count++) {
    const lead = bytes[bytes.length - count] as number;
    if ((lead & 0xc0) === 0x80) continue;
    if (lead < 0xc2 || lead > 0xf4 || count >= (lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4)) return 0;
    if (count === 1) return 1;
    // These leads rule out overlong forms, surrogates and what lies beyond U+10FFFF by their second byte.
    const second = bytes[bytes.length - count + 1] as number;
    const lowest = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
    const highest = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
    return second >= lowest && second <= highest ? count : 0;
  }
  return 0;
}
