// https://nodejs.org/api/assert.html#comparison-details
import { native } from "../native.ts";
import { URL } from "../url/url.ts";
import { isAnyArrayBuffer, isBoxedPrimitive, types } from "./node_util.types.bundle.ts";

/** With "partial", `actual` may have more than `expected`. */
export type Mode = "strict" | "loose" | "partial";
type Fields = Record<PropertyKey, unknown>;

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;
const tagOf = (value: object) => Object.prototype.toString.call(value);
const bytesOf = (value: ArrayBufferView | ArrayBuffer) =>
  ArrayBuffer.isView(value) ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength) : new Uint8Array(value);

const isEnumerable = (object: object, key: PropertyKey) => Object.prototype.propertyIsEnumerable.call(object, key);

function enumerableKeysOf(object: object): PropertyKey[] {
  const keys: PropertyKey[] = Object.keys(object);
  for (const symbol of Object.getOwnPropertySymbols(object)) if (isEnumerable(object, symbol)) keys.push(symbol);
  return keys;
}

/** The state that has no properties, as one value to compare. */
function innerValue(value: object): unknown {
  if (types.isDate?.(value)) return Date.prototype.getTime.call(value);
  if (types.isRegExp?.(value)) return `${value}@${(value as RegExp).lastIndex}`;
  if (isBoxedPrimitive(value)) return value.valueOf();
  if (types.isWeakMap?.(value) || types.isWeakSet?.(value) || types.isPromise?.(value)) return value;
  return value instanceof URL ? value.href : undefined;
}

class Comparison {
  readonly #mode: Mode;
  /** The pairs that are being compared further up, which a cycle may take as equal. */
  readonly #open = new Map<object, object[]>();

  constructor(mode: Mode) {
    this.#mode = mode;
  }

  equal(actual: unknown, expected: unknown): boolean {
    if (Object.is(actual, expected)) return true;
    if (!isObject(actual) || !isObject(expected)) {
      // biome-ignore lint/suspicious/noDoubleEquals: that is what loose means
      return this.#mode === "loose" && !isObject(actual) && !isObject(expected) && actual == expected;
    }
    if (this.#mode === "strict" && Object.getPrototypeOf(actual) !== Object.getPrototypeOf(expected)) return false;
    if (tagOf(actual) !== tagOf(expected) || Array.isArray(actual) !== Array.isArray(expected)) return false;
    const partners = this.#open.get(actual) ?? [];
    if (partners.includes(expected)) return true;
    this.#open.set(actual, [...partners, expected]);
    const result = this.#sameContents(actual, expected) && this.#sameProperties(actual as Fields, expected as Fields);
    if (partners.length > 0) this.#open.set(actual, partners);
    else this.#open.delete(actual);
    return result;
  }

  #fits(actual: number, expected: number): boolean {
    return this.#mode === "partial" ? actual >= expected : actual === expected;
  }

  #sameContents(actual: object, expected: object): boolean {
    if (Array.isArray(actual)) return this.#sameElements(actual, expected as unknown[]);
    if (tagOf(actual) === "[object Object]" && Object.getPrototypeOf(actual) === Object.prototype) return true;
    if (native.isTypedArray(actual) && this.#mode !== "strict")
      return this.#sameElements(actual, expected as Uint8Array);
    if (ArrayBuffer.isView(actual) || isAnyArrayBuffer(actual)) {
      return native.bufferCompare(bytesOf(actual as ArrayBuffer), bytesOf(expected as ArrayBuffer)) === 0;
    }
    if (native.isMap(actual)) return native.isMap(expected) && this.#sameEntries(actual, expected);
    if (native.isSet(actual)) {
      const toMap = (set: Set<unknown>) => new Map(Array.from(set, (key) => [key, true]));
      return native.isSet(expected) && this.#sameEntries(toMap(actual), toMap(expected));
    }
    if (native.isNativeError(actual) || actual instanceof Error) {
      const ignores = (key: string) => this.#mode === "partial" && !(expected as Fields)[key];
      return ["name", "message", "cause", "errors"].every(
        (key) => ignores(key) || this.equal(Reflect.get(actual, key), Reflect.get(expected, key)),
      );
    }
    return Object.is(innerValue(actual), innerValue(expected));
  }

  #sameElements(actual: ArrayLike<unknown>, expected: ArrayLike<unknown>): boolean {
    if (!this.#fits(actual.length, expected.length)) return false;
    let matched = 0;
    for (let i = 0; i < actual.length && matched < expected.length; i++) {
      if (i in actual === matched in expected && this.equal(actual[i], expected[matched])) matched++;
      else if (this.#mode !== "partial") return false;
    }
    return matched === expected.length;
  }

  #sameEntries(actual: Map<unknown, unknown>, expected: Map<unknown, unknown>): boolean {
    if (!this.#fits(actual.size, expected.size)) return false;
    const unmatched = new Map(actual);
    const rest = [...expected].filter(
      ([key, value]) => !(unmatched.has(key) && this.equal(actual.get(key), value) && unmatched.delete(key)),
    );
    return rest.every(([key, value]) => {
      const match = unmatched.entries().find((entry) => this.equal(entry[0], key) && this.equal(entry[1], value));
      return match !== undefined && unmatched.delete(match[0]);
    });
  }

  #keysOf(object: object): PropertyKey[] {
    const isIndexed = Array.isArray(object) || (ArrayBuffer.isView(object) && native.isTypedArray(object));
    const keys = isIndexed ? native.nonIndexKeys(object, true) : enumerableKeysOf(object);
    return this.#mode === "loose" ? keys.filter((key) => typeof key !== "symbol") : keys;
  }

  #sameProperties(actual: Fields, expected: Fields): boolean {
    const [has, wanted] = [this.#keysOf(actual), this.#keysOf(expected)];
    return (
      this.#fits(has.length, wanted.length) &&
      wanted.every((key, i) => (key === has[i] || isEnumerable(actual, key)) && this.equal(actual[key], expected[key]))
    );
  }
}

export function isDeepEqual(actual: unknown, expected: unknown, mode: Mode): boolean {
  return new Comparison(mode).equal(actual, expected);
}
