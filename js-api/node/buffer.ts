// https://nodejs.org/api/buffer.html#class-buffer
// The npm package reads and writes integers. Its floats, text and copying go byte by byte, and are replaced here.
import { Buffer as PackageBuffer } from "buffer";
import { defineSerializable } from "../clone/clone.ts";
import { encodeShortAscii } from "../encoding/utf8.ts";
import { native } from "../native.ts";
import { type Encoding, encodingOf, encodings, utf8, viewOf } from "./encodings.ts";
import { floatMethods } from "./floats.ts";
import { invalidArgType, invalidArgValue, nodeError, outOfRange, restoreNames } from "./node.bundle.ts";

export const kMaxLength = Number.MAX_SAFE_INTEGER;

/** `Buffer` itself has to be callable without `new`, so it shares this class's prototype. */
class Bytes extends Uint8Array<ArrayBufferLike> {}

const toBuffer = (bytes: Bytes) => bytes as unknown as Buffer;
const isAnyArrayBuffer = (value: unknown) => native.isArrayBuffer(value) || native.isSharedArrayBuffer(value);

function checkBytes(value: unknown, name: string): Uint8Array {
  if (ArrayBuffer.isView(value) && value instanceof Uint8Array) return value;
  throw invalidArgType(name, "an instance of Buffer or Uint8Array", value);
}

function checkIndex(value: unknown, name: string, largest = kMaxLength): number {
  if (typeof value !== "number") throw invalidArgType(name, "of type number", value);
  if (!(value >= 0 && value <= largest)) throw outOfRange(name, `>= 0 && <= ${largest}`, value);
  return Math.floor(value);
}

const clamp = (index: unknown, length: number) => Math.min(Math.max(Math.trunc(index as number) || 0, 0), length);
const fromEnd = (index: unknown, length: number) =>
  clamp((index as number) <= -1 ? Math.trunc(index as number) + length : index, length);

const allocUnsafe = (size: unknown) => toBuffer(new Bytes(checkIndex(size, "size") as never));

function fromString(text: string, encoding: Encoding): Buffer {
  if (encoding === utf8)
    return toBuffer(encodeShortAscii<Bytes>(text, Bytes as never) ?? new Bytes(native.stringToUtf8(text)));
  const bytes = allocUnsafe(encoding.byteLength(text));
  const written = encoding.write(text, bytes, 0, bytes.length);
  return written === bytes.length ? bytes : from(viewOf(bytes, 0, written));
}

function fromArrayBuffer(buffer: ArrayBufferLike, offset: unknown, length: unknown): Buffer {
  const start = Math.trunc(offset as number) || 0;
  const size = length === undefined ? undefined : clamp(length, kMaxLength);
  if (start < 0 || start + (size ?? 0) > buffer.byteLength) {
    const culprit = start < 0 || start > buffer.byteLength ? "offset" : "length";
    throw nodeError(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", `"${culprit}" is outside of buffer bounds`);
  }
  return toBuffer(new Bytes(buffer, start, size));
}

function from(value: unknown, detail?: unknown, length?: unknown): Buffer {
  if (typeof value === "string") return fromString(value, typeof detail === "string" ? encodingOf(detail) : utf8);
  if (typeof value === "object" && value !== null) {
    if (value instanceof ArrayBuffer || (!("length" in value) && isAnyArrayBuffer(value))) {
      return fromArrayBuffer(value as ArrayBufferLike, detail, length);
    }
    const object = value as { length?: unknown; type?: unknown; data?: unknown; [Symbol.toPrimitive]?: unknown };
    const inner = object.valueOf?.();
    if (inner && inner !== object && typeof inner !== "number") return from(inner, detail, length);
    if (typeof object.length === "number") {
      const bytes = allocUnsafe(clamp(object.length, kMaxLength));
      bytes.set(object as ArrayLike<number>);
      return bytes;
    }
    if (object.length !== undefined || ArrayBuffer.isView(object)) return allocUnsafe(0);
    if (object.type === "Buffer" && Array.isArray(object.data)) return from(object.data);
    if (typeof object[Symbol.toPrimitive] === "function") return from(`${object}`, detail);
  }
  throw invalidArgType("value", "a string, Buffer, ArrayBuffer, Array or Array-like Object", value);
}

const statics = {
  from,
  allocUnsafe,
  allocUnsafeSlow: allocUnsafe,
  of: (...bytes: number[]) => from(bytes),
  isBuffer: (value: unknown) => value instanceof Bytes,
  isEncoding: (name: unknown) => typeof name === "string" && encodings.has(name.toLowerCase()),
  compare: (a: unknown, b: unknown) => native.bufferCompare(checkBytes(a, "buf1"), checkBytes(b, "buf2")),

  alloc(size: unknown, fill?: string, encoding?: string): Buffer {
    const bytes = allocUnsafe(size);
    return fill ? (methods.fill.call(bytes, fill, 0, bytes.length, encoding) as Buffer) : bytes;
  },

  byteLength(value: unknown, encoding?: string): number {
    if (typeof value === "string")
      return ((encoding && encodings.get(`${encoding}`.toLowerCase())) || utf8).byteLength(value);
    if (ArrayBuffer.isView(value) || isAnyArrayBuffer(value)) return (value as ArrayBuffer).byteLength;
    throw invalidArgType("string", "a string, Buffer or ArrayBuffer", value);
  },

  concat(list: Uint8Array[], length?: number): Buffer {
    if (!Array.isArray(list)) throw invalidArgType("list", "an instance of Array", list);
    const total = list.reduce((sum, part) => sum + checkBytes(part, "list[]").length, 0);
    const bytes = allocUnsafe(list.length === 0 ? 0 : (length ?? total));
    let at = 0;
    for (const part of list) at += methods.copy.call(part, bytes, at);
    return bytes;
  },

  copyBytesFrom(view: Uint8Array, offset = 0, length = view.length): Buffer {
    if (!native.isTypedArray(view)) throw invalidArgType("view", "an instance of TypedArray", view);
    return from(viewOf(view.subarray(checkIndex(offset, "offset"), offset + checkIndex(length, "length"))));
  },
};

const soughtByte = new Uint8Array(1);

/** V8's own search goes byte by byte, which beats a native call only for a match nearby. */
function findByte(bytes: Uint8Array, byte: number, start: number): number {
  const near = Math.min(start + 32, bytes.length);
  for (let i = start; i < near; i++) if (bytes[i] === byte) return i;
  soughtByte[0] = byte;
  return near === bytes.length ? -1 : native.bufferFind(soughtByte, bytes, near, bytes.length);
}

function find(bytes: Uint8Array, value: unknown, offset: unknown, encoding: unknown, forward: boolean): number {
  if (typeof offset === "string") return find(bytes, value, undefined, offset, forward);
  const given = Number.isNaN(Number(offset)) ? (forward ? 0 : bytes.length) : Math.trunc(offset as number);
  const start = given < 0 ? given + bytes.length : given;
  if (typeof value === "number") {
    if (forward && start >= 0) return findByte(bytes, value & 0xff, start);
    const { indexOf, lastIndexOf } = Uint8Array.prototype;
    return (forward ? indexOf : lastIndexOf).call(bytes, value & 0xff, given);
  }
  const needle = typeof value === "string" ? fromString(value, encodingOf(encoding)) : checkBytes(value, "value");
  if (needle.length === 0) return clamp(start, bytes.length);
  if (forward) return native.bufferFind(needle, bytes, start, bytes.length);
  return native.bufferFindLast(needle, bytes, 0, start + needle.length);
}

function subarray(this: Uint8Array, start?: number, end?: number): Buffer {
  const first = fromEnd(start, this.length);
  const last = end === undefined ? this.length : fromEnd(end, this.length);
  return toBuffer(new Bytes(this.buffer, this.byteOffset + first, Math.max(last - first, 0)));
}

function readText(this: Uint8Array, encoding?: unknown, start?: number, end?: number): string {
  const { length } = checkBytes(this, "this");
  return encodingOf(encoding).read(this, clamp(start, length), end === undefined ? length : clamp(end, length));
}

function writeText(this: Uint8Array, text: unknown, offset?: unknown, length?: unknown, encoding?: unknown): number {
  if (typeof offset === "string") return writeText.call(this, text, 0, undefined, offset);
  if (typeof length === "string") return writeText.call(this, text, offset, undefined, length);
  if (typeof text !== "string") throw invalidArgType("string", "of type string", text);
  const size = checkBytes(this, "this").length;
  const start = checkIndex(offset ?? 0, "offset", size);
  return encodingOf(encoding).write(text, this, start, Math.min(start + checkIndex(length ?? size, "length"), size));
}

const methods = {
  subarray,
  slice: subarray,
  toString: readText,
  toLocaleString: readText,
  write: writeText,

  equals(this: Uint8Array, other: Uint8Array): boolean {
    return checkBytes(other, "otherBuffer").length === this.length && statics.compare(this, other) === 0;
  },

  compare(this: Uint8Array, target: Uint8Array, ...[targetStart, targetEnd, start, end]: number[]): number {
    const part = (bytes: Uint8Array, name: string, first = 0, last = bytes.length) =>
      subarray.call(bytes, checkIndex(first, `${name}Start`), checkIndex(last, `${name}End`, bytes.length));
    const other = part(checkBytes(target, "target"), "target", targetStart, targetEnd);
    return native.bufferCompare(part(this, "source", start, end), other);
  },

  copy(this: Uint8Array, target: Uint8Array, targetStart = 0, start = 0, end = this.length): number {
    const at = checkIndex(+targetStart || 0, "targetStart");
    const first = checkIndex(+start || 0, "sourceStart", this.length);
    const last = Math.min(checkIndex(+end || 0, "sourceEnd"), this.length);
    const count = Math.min(last - first, checkBytes(target, "target").length - at);
    if (count <= 0) return 0;
    target.set(count === this.length ? this : viewOf(this, first, first + count), at);
    return count;
  },

  fill(this: Uint8Array, value: unknown, offset?: unknown, end?: unknown, encoding?: unknown): Uint8Array {
    if (typeof offset === "string") return methods.fill.call(this, value, 0, undefined, offset);
    if (typeof end === "string") return methods.fill.call(this, value, offset, undefined, end);
    const [first, last] = [checkIndex(offset ?? 0, "offset"), checkIndex(end ?? this.length, "end", this.length)];
    if (first >= last) return this;
    if (value === "" || (typeof value !== "string" && !ArrayBuffer.isView(value))) {
      return Uint8Array.prototype.fill.call(this, value as number, first, last);
    }
    const pattern = typeof value === "string" ? fromString(value, encodingOf(encoding)) : viewOf(value);
    if (pattern.length === 0) throw invalidArgValue("value", value);
    const range = viewOf(this, first, last);
    for (let done = methods.copy.call(pattern, range); done < range.length; done *= 2) range.copyWithin(done, 0, done);
    return this;
  },

  indexOf(this: Uint8Array, value: unknown, offset?: unknown, encoding?: unknown): number {
    return find(checkBytes(this, "this"), value, offset, encoding, true);
  },

  lastIndexOf(this: Uint8Array, value: unknown, offset?: unknown, encoding?: unknown): number {
    return find(checkBytes(this, "this"), value, offset, encoding, false);
  },
};

/** Node's own `utf8Slice`, `hexWrite` and so on. They are not documented, but parsers call them for speed. */
function shortcutsOf(name: string): object {
  return {
    [`${name}Slice`](this: Uint8Array, start?: number, end?: number) {
      return readText.call(this, name, start, end);
    },
    [`${name}Write`](this: Uint8Array, text: string, offset?: number, length?: number) {
      return writeText.call(this, text, offset, length, name);
    },
  };
}

Object.defineProperties(Bytes.prototype, Object.getOwnPropertyDescriptors(PackageBuffer.prototype));
Object.assign(
  Bytes.prototype,
  methods,
  floatMethods,
  ...["utf8", "latin1", "ascii", "hex", "base64", "base64url", "ucs2"].map(shortcutsOf),
);
Object.assign(PackageBuffer, statics, { prototype: Bytes.prototype });
Object.defineProperty(PackageBuffer, Symbol.species, { value: Bytes, configurable: true });
restoreNames({ Buffer: PackageBuffer });

// A Buffer stays one between a sandbox and its host. In a message it is a Uint8Array, as the standard says.
native.noteBufferPrototype(Bytes.prototype);
defineSerializable<Uint8Array, Uint8Array>("Buffer", {
  type: Bytes,
  describe: (bytes) => bytes,
  revive: (bytes) => Object.setPrototypeOf(checkBytes(bytes, "bytes"), Bytes.prototype),
});

declare module "../native.ts" {
  interface Native {
    noteBufferPrototype(prototype: object): void;
  }
}

export type Buffer = PackageBuffer;
export const Buffer = PackageBuffer;
