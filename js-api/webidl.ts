// The conversions and shapes that https://webidl.spec.whatwg.org/ gives every web API.
import { native } from "./native.ts";

export const { PlatformObject } = native;

/** Lets the runtime call a constructor that scripts may not. */
export const INTERNAL: unique symbol = Symbol("internal");

export const inspectCustom = Symbol.for("nodejs.util.inspect.custom");

export type Dictionary = Readonly<Record<string, unknown>>;
const EMPTY: Dictionary = Object.freeze(Object.create(null));

export function requireInternal(key: unknown): void {
  if (key !== INTERNAL) throw new TypeError("Illegal constructor");
}

export function requireArguments(given: number, required: number, what: string): void {
  if (given < required) throw new TypeError(`${what} needs ${required} argument${required > 1 ? "s" : ""}`);
}

export function isObject(value: unknown): value is object {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

export function toDomString(value: unknown): string {
  return `${value}`;
}

export function toUsvString(value: unknown): string {
  return `${value}`.toWellFormed();
}

export function toDictionary(value: unknown, what: string): Dictionary {
  if (value === undefined || value === null) return EMPTY;
  if (!isObject(value)) throw new TypeError(`${what} must be an object`);
  return value as Dictionary;
}

export function isIterable(value: unknown): value is Iterable<unknown> {
  return isObject(value) && (value as Partial<Iterable<unknown>>)[Symbol.iterator] != null;
}

/** `convert` sees each item before the next is asked for. */
export function toSequence<T = unknown>(value: unknown, what: string, convert?: (item: unknown) => T): T[] {
  const iterate = isObject(value) ? (value as Partial<Iterable<T>>)[Symbol.iterator] : undefined;
  if (typeof iterate !== "function") throw new TypeError(`${what} must be an array`);
  const iterator = iterate.call(value);
  const items: T[] = [];
  for (let next = iterator.next(); !next.done; next = iterator.next()) {
    items.push(convert ? convert(next.value) : next.value);
  }
  return items;
}

export function toEnum<T extends string>(value: unknown, choices: readonly T[], what: string): T {
  const text = toDomString(value) as T;
  if (!choices.includes(text)) throw new TypeError(`${what} must be "${choices.join('" or "')}", not "${text}"`);
  return text;
}

export function requireFunction(value: unknown, what: string): asserts value is (...args: unknown[]) => unknown {
  if (typeof value !== "function") throw new TypeError(`${what} must be a function`);
}

/** https://webidl.spec.whatwg.org/#EnforceRange, for an unsigned type. */
export function toUnsigned(value: unknown, largest: number, what: string): number {
  const integer = Math.trunc(+(value as number));
  if (!(integer >= 0 && integer <= largest)) throw new TypeError(`${what} must be a number from 0 to ${largest}`);
  return Math.abs(integer);
}

export function isBufferSource(value: unknown): value is ArrayBufferView | ArrayBufferLike {
  return ArrayBuffer.isView(value) || native.isArrayBuffer(value) || native.isSharedArrayBuffer(value);
}

/** https://webidl.spec.whatwg.org/#AllowSharedBufferSource, as a view of the same memory. Empty if that is detached. */
export function toBytes(value: unknown, what: string): Uint8Array {
  const isView = ArrayBuffer.isView(value);
  if (isView && value instanceof Uint8Array && value.length > 0) return value;
  if (!isBufferSource(value)) throw new TypeError(`${what} must be an ArrayBuffer, a typed array or a DataView`);
  const buffer = (isView ? value.buffer : value) as ArrayBuffer;
  if (buffer.detached) return new Uint8Array();
  return isView ? new Uint8Array(buffer, value.byteOffset, value.byteLength) : new Uint8Array(buffer);
}

/** https://webidl.spec.whatwg.org/#BufferSource */
export function toUnsharedBytes(value: unknown, what: string): Uint8Array {
  const bytes = toBytes(value, what);
  if (native.isSharedArrayBuffer(bytes.buffer)) throw new TypeError(`${what} cannot be in a SharedArrayBuffer`);
  return bytes;
}

type Interface = { readonly name: string; readonly prototype: object };

function makeEnumerable(object: object, except: string[]): void {
  for (const name of Object.getOwnPropertyNames(object)) {
    if (!except.includes(name)) Object.defineProperty(object, name, { enumerable: true });
  }
}

/**
 * Redefining properties turns a class into a dictionary, and V8 then compiles its constructor again and again only
 * to throw the code away. Enumerating an heir makes V8 lay the class out afresh.
 */
function restoreFastProperties(type: object): void {
  for (const _ in Object.create(type));
}

/**
 * Gives a class the shape of an interface. It comes as `{ Name }`, because bundling may rename the class
 * itself. `shown` are the attributes that `console.log` prints.
 */
export function defineInterface(named: Record<string, Interface>, shown: string[] = []): void {
  const [name, type] = Object.entries(named)[0] as [string, Interface];
  Object.defineProperty(type, "name", { value: name });
  const { prototype } = type;
  if (Object.getPrototypeOf(type) === PlatformObject) Object.setPrototypeOf(prototype, Object.prototype);
  makeEnumerable(prototype, ["constructor"]);
  makeEnumerable(type, ["length", "name", "prototype"]);
  restoreFastProperties(type);
  Object.defineProperty(prototype, Symbol.toStringTag, { value: type.name, configurable: true });
  if (shown.length > 0) {
    defineInspection(type, (object: Dictionary) => Object.fromEntries(shown.map((name) => [name, object[name]])));
  }
}

type Inspect = (value: unknown, options: object) => string;

/** Has `console.log` print an instance as its class's name, followed by what `describe` returns. */
export function defineInspection<T>(type: Interface, describe: (object: T) => object): void {
  defineHidden(
    type.prototype,
    inspectCustom,
    function (this: T & object, depth: number | null, options: object, inspect: Inspect) {
      if (Object.hasOwn(this, "constructor") || (this as object) === globalThis) return this;
      const { name } = this.constructor;
      if (depth !== null && depth < 0) return `[${name}]`;
      return `${name} ${inspect(describe(this), { ...options, depth }).replace(/^Map\(\d+\) /, "")}`;
    },
  );
}

export function defineConstants(type: Interface, constants: Record<string, number>): void {
  for (const [name, value] of Object.entries(constants)) {
    for (const object of [type, type.prototype]) Object.defineProperty(object, name, { value, enumerable: true });
  }
}

/** A property that can be replaced, but is not enumerated. */
export function defineHidden(object: object, key: PropertyKey, value: unknown): void {
  Object.defineProperty(object, key, { value, writable: true, configurable: true });
}
