// Builds a value from a tape. The addon has checked its structure, but a script chose all that is in it.
import { native } from "./native.ts";
import { Op } from "./tape.capnp.ts";
import { cloneError, type Parcel, Tape } from "./tape.ts";

/** V8 copies shorter strings when it joins them, so these come out flat. */
const FEW_CHARACTERS = 12;
const LONGEST_CACHED_KEY = 64;
/** clone/costs.h estimates memory by the next two. */
const FEW_HOLES = 16;
/** A short array starts as a slice of this. One that started empty would get room for 17 elements. */
const FEW_ELEMENTS: unknown[] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
/** The CPU time that a value may take to build. The second is several times what a word takes of any honest one. */
const SPARE_MS = 1000;
const MS_PER_WORD = 0.00025;
const LARGEST_INDEX = 2 ** 32 - 2;

const { fromCharCode } = String;
const objectPrototype = Object.prototype;
const classes = globalThis as unknown as Record<string, unknown>;

/** By a hash of their bytes. A key that was used before is in V8's table of names already. */
const keys: string[] = new Array(4096).fill("");

function define(object: object, key: string, value: unknown, enumerable = true): void {
  Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });
}

/** Has V8 keep elements in a table from now on. Otherwise one element could make it allocate a thousand. */
function makeSparse(object: object): void {
  if (Object.hasOwn(object, LARGEST_INDEX)) return;
  define(object, String(LARGEST_INDEX), 0);
  Reflect.deleteProperty(object, LARGEST_INDEX);
}

/** Spares the cost of a stack trace that would be replaced. */
function createError(name: string, message: string | undefined): Error {
  const { stackTraceLimit } = Error;
  Reflect.set(Error, "stackTraceLimit", 0);
  const error = new (classes[name] as ErrorConstructor)(message);
  Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  return error;
}

class Decoder {
  readonly #tape: Tape;
  readonly #words: Int32Array;
  readonly #parcel: Parcel;
  readonly #objects: unknown[] = [];
  #at = 0;
  #entries = 0;
  #startMs: number | undefined;

  constructor(tape: Tape, parcel: Parcel) {
    this.#tape = tape;
    this.#words = tape.words;
    this.#parcel = parcel;
  }

  value(): unknown {
    switch (this.#next() as Op) {
      case Op.Undefined:
        return undefined;
      case Op.Null:
        return null;
      case Op.True:
        return true;
      case Op.False:
        return false;
      case Op.Integer:
        return this.#next();
      case Op.Number:
        return this.#double();
      case Op.Latin1:
        return this.#latin1();
      case Op.Utf16:
        return this.#text("utf16le");
      case Op.Attached:
        return this.#parcel?.[this.#next()];
      case Op.Object:
        return this.#properties(this.#remember({}));
      case Op.Array:
        return this.#array();
      default:
        return this.#rare(this.#words[this.#at - 1] as Op);
    }
  }

  #rare(op: Op): unknown {
    switch (op) {
      case Op.Bytes: {
        const size = this.#next();
        const start = this.#skip(size);
        return this.#tape.memory.slice(start, start + size);
      }
      case Op.BigInt: {
        const sign = this.#next() === 0 ? 1n : -1n;
        const digits = Buffer.from(this.value() as ArrayBuffer).reverse();
        return sign * BigInt(`0x0${digits.toString("hex")}`);
      }
      case Op.Reference:
        return this.#viewOr(this.#objects[this.#next()]);
      case Op.Date:
        return this.#remember(new Date(this.#double()));
      case Op.RegExp:
        return this.#remember(new RegExp(this.value() as string, this.value() as string));
      case Op.Boxed:
        return this.#remember(Object(this.value()));
      case Op.Buffer:
        return this.#viewOr(this.#remember(this.#buffer()));
      case Op.Map: {
        const map = this.#remember(new Map());
        while (this.#hasEntry()) map.set(this.value(), this.value());
        return map;
      }
      case Op.Set: {
        const set = this.#remember(new Set());
        while (this.#hasEntry()) set.add(this.value());
        return set;
      }
      default:
        return this.#error();
    }
  }

  #next(): number {
    return this.#words[this.#at++] as number;
  }

  #take(op: Op): boolean {
    if (this.#words[this.#at] !== op) return false;
    this.#at++;
    return true;
  }

  /** False at a container's end. V8 hashes some keys with no secret, so chosen ones could take quadratic time. */
  #hasEntry(): boolean {
    if (++this.#entries % 256 === 0) this.#checkTime();
    return !this.#take(Op.End);
  }

  #checkTime(): void {
    const now = native.threadCpuMs();
    this.#startMs ??= now;
    if (now - this.#startMs > SPARE_MS + MS_PER_WORD * this.#at) throw cloneError("the value takes too long to build");
  }

  /** Returns the offset of the bytes that it has passed. */
  #skip(size: number): number {
    const start = 4 * this.#at;
    this.#at += (size + 3) >> 2;
    return start;
  }

  #double(): number {
    return this.#tape.doubles.getFloat64(this.#skip(8), true);
  }

  #remember<T>(object: T): T {
    this.#objects.push(object);
    return object;
  }

  #text(encoding: "latin1" | "utf16le"): string {
    const size = this.#next();
    const start = this.#skip(size);
    return this.#tape.bytes.toString(encoding, start, start + size);
  }

  #latin1(): string {
    if ((this.#words[this.#at] as number) > FEW_CHARACTERS) return this.#text("latin1");
    let text = "";
    for (let left = this.#next(); left > 0; left -= 4) {
      const word = this.#next();
      const a = word & 0xff;
      const b = (word >> 8) & 0xff;
      const c = (word >> 16) & 0xff;
      if (left >= 4) text += fromCharCode(a, b, c, word >>> 24);
      else if (left === 3) text += fromCharCode(a, b, c);
      else text += left === 2 ? fromCharCode(a, b) : fromCharCode(a);
    }
    return text;
  }

  #key(): string {
    const size = this.#words[this.#at + 1] as number;
    if (this.#words[this.#at] !== Op.Latin1 || size > LONGEST_CACHED_KEY) return this.value() as string;
    const { bytes } = this.#tape;
    const start = 4 * this.#at + 8;
    let hash = size;
    for (let i = 0; i < size; i++) hash = (hash * 31 + (bytes[start + i] as number)) & 0xfff;
    const cached = keys[hash] as string;
    let isSame = cached.length === size;
    for (let i = 0; isSame && i < size; i++) isSame = cached.charCodeAt(i) === bytes[start + i];
    if (isSame) this.#at += 2 + ((size + 3) >> 2);
    else keys[hash] = this.value() as string;
    return keys[hash] as string;
  }

  #properties(object: Record<string, unknown>): object {
    let isSparse = false;
    for (let count = 0; this.#hasEntry(); count++) {
      const key = this.#key();
      if (key.charCodeAt(0) <= 57 && !isSparse && Number(key) > 2 * count + FEW_HOLES) {
        makeSparse(object);
        isSparse = true;
      }
      // Assigning to a name that is inherited, such as __proto__, could run a setter.
      if (key in objectPrototype) define(object, key, this.value());
      else object[key] = this.value();
    }
    return object;
  }

  #array(): unknown[] {
    const length = this.#next() >>> 0;
    const array = this.#remember(length > FEW_ELEMENTS.length ? [] : FEW_ELEMENTS.slice(0, length));
    let isSparse = false;
    for (let index = 0; index < length; ) {
      if (!this.#take(Op.Holes)) {
        array[index++] = this.value();
        continue;
      }
      const count = this.#next() >>> 0;
      if (count > FEW_HOLES && !isSparse) {
        makeSparse(array);
        isSparse = true;
      }
      if (length <= FEW_ELEMENTS.length) for (let i = 0; i < count; i++) delete array[index + i];
      index += count;
    }
    if (array.length !== length) array.length = length;
    while (this.#hasEntry()) define(array, this.#key(), this.value());
    return array;
  }

  #buffer(): ArrayBuffer {
    const maxByteLength = this.#double();
    const contents = this.value() as ArrayBuffer;
    if (maxByteLength < 0) return contents;
    const resizable = new ArrayBuffer(contents.byteLength, { maxByteLength });
    new Uint8Array(resizable).set(new Uint8Array(contents));
    return resizable;
  }

  #viewOr(object: unknown): unknown {
    if (!this.#take(Op.View)) return object;
    const name = this.#key();
    const View = classes[name === "Buffer" ? "Uint8Array" : name] as Uint8ArrayConstructor | undefined;
    if (View === undefined) throw cloneError(`this version of Node.js has no ${name}`);
    const offset = this.#next() >>> 0;
    const length = (this.#next() >>> 0) / (View.BYTES_PER_ELEMENT ?? 1);
    const tracksLength = this.#next() !== 0;
    this.#at++;
    if (name === "Buffer") return this.#remember(Buffer.from(object as ArrayBuffer, offset, length));
    return this.#remember(new View(object as ArrayBuffer, offset, tracksLength ? undefined : length));
  }

  #error(): Error {
    const error = this.#remember(createError(this.#key(), this.value() as string | undefined));
    define(error, "stack", this.value(), false);
    if (!this.#take(Op.End)) {
      define(error, "cause", this.value(), false);
      this.#at++;
    }
    return error;
  }
}

const inbox = new Tape(native.inbox);

/** Must come before the next call of the addon. Throws if it takes too long, or this Node.js has no such value. */
export function decode(parcel: Parcel): unknown {
  return new Decoder(parcel?.[0] === undefined ? inbox : new Tape(parcel[0]), parcel).value();
}
