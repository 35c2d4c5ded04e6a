// https://html.spec.whatwg.org/multipage/structured-data.html#structuredserializeinternal
import { inspect, types } from "node:util";
import { Serializer } from "node:v8";
import { SandboxError } from "./errors.ts";
import { linkKindOf } from "./linkable.ts";
import { native } from "./native.ts";
import { Op } from "./tape.capnp.ts";
import { cloneError, type Parcel, Tape } from "./tape.ts";

const MAX_DEPTH = native.maxDepth;
/** A plain object that is an async iterable is looked for only near the top, since that takes time. */
const DEEPEST_ITERABLE = 2;
/** Up to these sizes a plain loop is faster than what would replace it. */
const FEW_OBJECTS = 16;
const FEW_CHARACTERS = 40;
const FEW_ELEMENTS = 64;
/** In words. */
const LONGEST_TAPE = 2 ** 28;
const SMALLEST_ATTACHMENT = 16 * 1024;

/** What `encode` throws for a value that has something in it which crosses as a link. */
export const HAS_LINKS = Symbol("has links");

const { isProxy } = types;
const { hasOwnProperty: hasOwn } = Object.prototype;
const nameOfTypedArray = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Int8Array.prototype), Symbol.toStringTag)
  ?.get as (this: unknown) => string | undefined;

/** Whether an array has neither holes nor named properties, found without making a string of every index. */
function isPlainList(array: unknown[]): boolean {
  if (array.includes(undefined)) return false;
  const options = { maxArrayLength: 0, depth: 0, customInspect: false, showHidden: false, colors: false };
  return inspect(array, options).endsWith(" more items ]");
}

/** Only the engine knows that of a view, and it says so in the last byte that it writes for one. */
function tracksLength(view: ArrayBufferView): boolean {
  const serializer = new Serializer();
  serializer.writeValue(view);
  return ((serializer.releaseBuffer().at(-1) as number) & 1) !== 0;
}

const isError = (object: object): object is Error => object instanceof Error || types.isNativeError(object);

const STANDARD_KINDS: ((object: object) => boolean)[] = [
  types.isDate,
  ArrayBuffer.isView,
  Array.isArray,
  isError,
  types.isMap,
  types.isSet,
  types.isRegExp,
  types.isAnyArrayBuffer,
  types.isBoxedPrimitive,
];

/** Whether it is an instance of a class with `toJSON`, and of no kind that the standard clones. */
function hasJson(value: unknown): value is { toJSON(): unknown } {
  if (typeof value !== "object" || value === null || isProxy(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null || prototype === Object.prototype) return false;
  if (typeof (value as { toJSON?: unknown }).toJSON !== "function") return false;
  return !STANDARD_KINDS.some((isOfKind) => isOfKind(value));
}

/** Of an object whose state is not in its properties, such as a Promise, a URL or an iterator. */
function nameIfOpaque(object: object): string | undefined {
  const tag = (object as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
  if (typeof tag !== "string") return undefined;
  return Object.hasOwn(globalThis, tag) || /^(Intl|Temporal|WebAssembly)\.|(Iterator|Generator)$/.test(tag)
    ? tag
    : undefined;
}

class Encoder {
  #tape: Tape;
  readonly #maxBytes: number;
  /** In long strings and in buffers. */
  #bulk = 0;
  #at = 0;
  #parcel: Parcel;
  /** The objects so far by number, until there are many. */
  #few: unknown[] = [];
  #many: Map<unknown, number> | undefined;
  /** What each `toJSON` has returned, so that it runs once, and its result is shared as its instance was. */
  #results: Map<unknown, unknown> | undefined;
  #count = 0;
  #depth = 0;

  constructor(tape: Tape, maxBytes: number) {
    this.#tape = tape;
    this.#maxBytes = maxBytes;
  }

  encode(value: unknown, isArguments: boolean): Parcel {
    if (isArguments) {
      this.#remember(value);
      this.#elements(value as unknown[]);
      this.#put(Op.End);
    } else {
      this.#value(value);
    }
    this.#put(Op.End);
    return this.#finish();
  }

  #finish(): Parcel {
    if (this.#tape !== outbox) this.#ensureParcel()[0] = this.#tape.memory;
    return this.#parcel;
  }

  /** The addon finds the path to the value from what came before it, and throws. */
  #refuse(message: string): never {
    this.#put(Op.Refusal);
    this.#string(message);
    native.writeClone(this.#finish());
    throw cloneError(message);
  }

  #ensureParcel(): NonNullable<Parcel> {
    this.#parcel ??= new Array(1) as [];
    return this.#parcel;
  }

  /** Makes room for so many more words. */
  #reserve(count: number): Tape {
    const tape = this.#tape;
    return this.#at + count <= tape.words.length ? tape : this.#grow(count);
  }

  #grow(count: number): Tape {
    // No part of a value takes more than about four words here for each byte that it takes in a clone.
    this.#checkSize(this.#at / 4);
    // Pages that are not reached cost nothing.
    const words = Math.max(this.#at + count + 1024, Math.min(8 * this.#at, LONGEST_TAPE));
    if (words > LONGEST_TAPE) throw cloneError("the value is too large to be cloned");
    const larger = new Tape(new ArrayBuffer(4 * words));
    larger.words.set(this.#tape.words.subarray(0, this.#at));
    this.#tape = larger;
    return larger;
  }

  /** The addon applies the limit exactly. This spares the host from laying out a value that is far past it. */
  #checkSize(atLeast: number): void {
    if (atLeast <= this.#maxBytes) return;
    const message = `the value for the sandbox has more than ${this.#maxBytes} bytes (limits.valueBytes)`;
    throw new SandboxError({ reason: "error", name: "RangeError", message });
  }

  #addBulk(bytes: number): void {
    this.#bulk += bytes;
    this.#checkSize(this.#bulk);
  }

  #put(word: number): void {
    this.#reserve(1).words[this.#at++] = word;
  }

  #put2(op: Op, word: number): void {
    const { words } = this.#reserve(2);
    words[this.#at] = op;
    words[this.#at + 1] = word;
    this.#at += 2;
  }

  #putDouble(op: Op, number: number): void {
    const { words, doubles } = this.#reserve(3);
    words[this.#at] = op;
    doubles.setFloat64(4 * this.#at + 4, number, true);
    this.#at += 3;
  }

  #value(value: unknown): void {
    if (typeof value === "string") this.#string(value, true);
    else if (typeof value === "number") {
      if (Object.is(value | 0, value)) this.#put2(Op.Integer, value);
      else this.#putDouble(Op.Number, value);
    } else if (typeof value === "object") {
      if (value === null) this.#put(Op.Null);
      else if (!this.#referTo(value)) this.#object(value);
    } else if (typeof value === "boolean") this.#put(value ? Op.True : Op.False);
    else if (value === undefined) this.#put(Op.Undefined);
    else if (typeof value === "bigint") this.#bigInt(value);
    else if (typeof value !== "function") this.#refuse(`${String(value)} cannot be cloned`);
    else if (linkKindOf(value) !== undefined) throw HAS_LINKS;
    else this.#refuse(`the function ${value.name || "(anonymous)"} cannot be cloned`);
  }

  /** A primitive that is a part of an object's own record, where a string is never attached. */
  #field(value: unknown): void {
    if (typeof value === "string") this.#string(value);
    else this.#value(value);
  }

  #string(text: string, mayAttach = false): void {
    const { length } = text;
    if (length <= FEW_CHARACTERS) {
      const { bytes } = this.#reserve(2 + FEW_CHARACTERS / 4);
      const start = 4 * this.#at + 8;
      let all = 0;
      for (let i = 0; i < length; i++) {
        const code = text.charCodeAt(i);
        bytes[start + i] = code;
        all |= code;
      }
      if (all <= 0xff) return this.#finishBytes(Op.Latin1, length);
    }
    this.#addBulk(length);
    const isWide = /[\u0100-\uffff]/.test(text);
    const size = isWide ? 2 * length : length;
    if (mayAttach && size >= SMALLEST_ATTACHMENT) {
      this.#attach(text);
      return this.#put2(isWide ? Op.Utf16 : Op.Latin1, size);
    }
    this.#reserve(3 + (size >>> 2)).bytes.write(text, 4 * this.#at + 8, size, isWide ? "utf16le" : "latin1");
    this.#finishBytes(isWide ? Op.Utf16 : Op.Latin1, size);
  }

  #attach(part: string | Uint8Array): void {
    this.#put2(Op.Attached, this.#ensureParcel().push(part) - 1);
  }

  /** The bytes are in their place already. */
  #finishBytes(op: Op, size: number): void {
    this.#put2(op, size);
    this.#at += (size + 3) >>> 2;
  }

  #bytes(bytes: Uint8Array): void {
    this.#addBulk(bytes.length);
    if (bytes.length >= SMALLEST_ATTACHMENT) return this.#attach(bytes);
    this.#reserve(3 + (bytes.length >>> 2)).bytes.set(bytes, 4 * this.#at + 8);
    this.#finishBytes(Op.Bytes, bytes.length);
  }

  #bigInt(value: bigint): void {
    const digits = (value < 0n ? -value : value).toString(16);
    this.#put2(Op.BigInt, Number(value < 0n));
    this.#bytes(Buffer.from(digits.length % 2 === 0 ? digits : `0${digits}`, "hex").reverse());
  }

  /** False if it has not been seen. */
  #referTo(object: object): boolean {
    const number = this.#many === undefined ? this.#few.indexOf(object) : (this.#many.get(object) ?? -1);
    if (number >= 0) this.#put2(Op.Reference, number);
    return number >= 0;
  }

  #remember(object: unknown): void {
    if (this.#count === FEW_OBJECTS) this.#many = new Map(this.#few.map((earlier, i) => [earlier, i]));
    if (this.#many === undefined) this.#few.push(object);
    else this.#many.set(object, this.#count);
    this.#count++;
  }

  #object(object: object): void {
    if (isProxy(object)) this.#refuse("a Proxy cannot be cloned");
    const isPlain = Object.getPrototypeOf(object) === Object.prototype;
    if (!isPlain && ArrayBuffer.isView(object)) return this.#view(object);
    if ((isPlain ? this.#depth <= DEEPEST_ITERABLE : !Array.isArray(object)) && linkKindOf(object) !== undefined)
      throw HAS_LINKS;
    if (!isPlain && !Array.isArray(object) && hasJson(object)) {
      const result = this.#jsonOf(object);
      if (result !== object) return this.#value(result);
    }
    this.#remember(object);
    if (!isPlain && !Array.isArray(object) && this.#leaf(object)) return;
    if (++this.#depth > MAX_DEPTH) throw cloneError(`the value is nested more than ${MAX_DEPTH} deep`);
    if (Array.isArray(object)) this.#array(object);
    else if (isPlain || !this.#collection(object)) this.#properties(object as Record<string, unknown>);
    this.#depth--;
    this.#put(Op.End);
  }

  /** A result may have a `toJSON` too. That is not called on one of the same class, such as a copy without secrets. */
  #jsonOf(instance: object): unknown {
    this.#results ??= new Map();
    let value: unknown = instance;
    for (let steps = 0; hasJson(value); steps++) {
      if (steps > MAX_DEPTH) this.#refuse("toJSON methods lead in a circle");
      const result = this.#results.has(value) ? this.#results.get(value) : value.toJSON();
      this.#results.set(value, result);
      if (hasJson(result) && Object.getPrototypeOf(result) === Object.getPrototypeOf(value)) {
        this.#results.set(result, result);
        return result;
      }
      value = result;
    }
    return value;
  }

  #properties(object: Record<string, unknown>): void {
    this.#put(Op.Object);
    for (const key in object) {
      if (!hasOwn.call(object, key)) continue;
      this.#string(key);
      this.#value(object[key]);
    }
  }

  #elements(array: unknown[]): void {
    const { length } = array;
    this.#put2(Op.Array, length);
    for (let i = 0; i < length; i++) this.#value(array[i]);
  }

  #array(array: unknown[]): void {
    const { length } = array;
    if (length > FEW_ELEMENTS && isPlainList(array)) return this.#elements(array);
    const keys = Object.keys(array);
    const isDense = length === 0 || keys[length - 1] === String(length - 1);
    if (isDense) this.#elements(array);
    else this.#put2(Op.SparseArray, length);
    for (let i = isDense ? length : 0; i < keys.length; i++) {
      const key = keys[i] as string;
      const index = Number(key) >>> 0;
      this.#value(index < length && String(index) === key ? index : key);
      this.#value(array[key as never]);
    }
  }

  /** False if it is of none of these kinds. */
  #leaf(object: object): boolean {
    if (types.isDate(object)) {
      this.#putDouble(Op.Date, Date.prototype.getTime.call(object));
    } else if (types.isRegExp(object)) {
      this.#put(Op.RegExp);
      this.#string(Reflect.get(RegExp.prototype, "source", object));
      this.#string(Reflect.get(RegExp.prototype, "flags", object));
    } else if (types.isArrayBuffer(object)) {
      this.#buffer(this.#bytesOf(object, 0), object.resizable ? object.maxByteLength : -1);
    } else if (types.isBoxedPrimitive(object)) {
      const primitive = object.valueOf();
      if (typeof primitive === "object" || primitive === undefined) this.#refuse("a boxed value's valueOf is broken");
      if (typeof primitive === "symbol") this.#refuse(`${String(primitive)} cannot be cloned`);
      this.#put(Op.Boxed);
      this.#field(primitive);
    } else {
      return false;
    }
    return true;
  }

  /** False if it is an ordinary object. */
  #collection(object: object): boolean {
    if (types.isMap(object)) {
      this.#put(Op.Map);
      for (const [key, value] of [...Map.prototype.entries.call(object)]) {
        this.#value(key);
        this.#value(value);
      }
    } else if (types.isSet(object)) {
      this.#put(Op.Set);
      for (const item of [...Set.prototype.values.call(object)]) this.#value(item);
    } else if (isError(object)) {
      this.#error(object);
    } else {
      const name = nameIfOpaque(object);
      if (name !== undefined) this.#refuse(`an object of the class ${name} cannot be cloned`);
      return false;
    }
    return true;
  }

  #error(error: Error): void {
    const hasMessage = Object.hasOwn(error, "message") || error instanceof DOMException;
    this.#put(Op.Error);
    this.#string(String(error.name));
    this.#field(hasMessage ? String(error.message) : undefined);
    if (Object.hasOwn(error, "cause")) this.#value(error.cause);
  }

  #buffer(contents: Uint8Array, maxByteLength: number): void {
    this.#putDouble(Op.Buffer, maxByteLength);
    this.#bytes(contents);
  }

  #bytesOf(buffer: ArrayBuffer, offset: number, length?: number): Uint8Array {
    try {
      return new Uint8Array(buffer, offset, length);
    } catch {
      this.#refuse("an ArrayBuffer that is detached cannot be cloned");
    }
  }

  /** The rest of a view's buffer may hold other data of the host's, so only a view of all of it takes it along. */
  #view(view: ArrayBufferView): void {
    const { buffer, byteOffset, byteLength } = view as ArrayBufferView<ArrayBuffer>;
    if (Buffer.isBuffer(view)) {
      const bytes = byteLength > 0 ? view : this.#bytesOf(buffer, 0, 0);
      this.#remember(view);
      this.#put(Op.NodeBuffer);
      return this.#bytes(bytes);
    }
    const goesAlone = byteLength !== buffer.byteLength && !types.isSharedArrayBuffer(buffer);
    if (goesAlone) {
      this.#remember(undefined);
      this.#buffer(this.#bytesOf(buffer, byteOffset, byteLength), -1);
    } else {
      this.#value(buffer);
    }
    const isOfResizable = !goesAlone && buffer.resizable;
    this.#remember(view);
    this.#put(Op.View);
    this.#string(nameOfTypedArray.call(view) ?? "DataView");
    this.#put(0);
    this.#put(byteLength);
    this.#put(Number(isOfResizable && tracksLength(view)));
    this.#put(Number(isOfResizable));
  }
}

const outbox = new Tape(native.outbox);
/** A getter may make a call of its own while the outbox is being filled. */
let isOutboxInUse = false;

/**
 * Lays out a value for the very next call of the addon. Throws a DataCloneError, a SandboxError if it is far
 * too large, or whatever a getter throws. An array of arguments is known to have no holes or properties.
 */
export function encode(value: unknown, maxBytes: number, isArguments = false): Parcel {
  if (isOutboxInUse) return new Encoder(new Tape(new ArrayBuffer(0)), maxBytes).encode(value, isArguments);
  isOutboxInUse = true;
  try {
    return new Encoder(outbox, maxBytes).encode(value, isArguments);
  } finally {
    isOutboxInUse = false;
  }
}
