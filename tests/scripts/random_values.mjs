// Random values of every cloneable kind, and a way to compare them.
import { seeded } from "./random.mjs";

const NUMBERS = [
  0,
  -0,
  NaN,
  Infinity,
  -Infinity,
  1,
  -1,
  0.1,
  2 ** 30,
  2 ** 31 - 1,
  2 ** 31,
  -(2 ** 31),
  2 ** 53,
  5e-324,
];
const KEYS = ["a", "b", "id", "", "__proto__", "constructor", "length", "é", "漢", "\ud800", "toJSON", "valueOf"];
const INDEX_LIKE_KEYS = ["0", "1", "7", "01", "-0", "-1", "1.5", "2147483648", "4294967294", "4294967295"];
const ALPHABETS = ["abc", "a\0\x7f\x80\xff", "a漢\u0100", "\ud83d\ude00\udc00x"];
const ERRORS = [Error, TypeError, RangeError, SyntaxError, ReferenceError, EvalError, URIError];
const VIEWS = [Uint8Array, Int8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array];
VIEWS.push(globalThis.Float16Array ?? Uint16Array, Float32Array, Float64Array, BigInt64Array, BigUint64Array, DataView);

class Instance {
  #secret = 1;

  get inherited() {
    return this.#secret;
  }
}

/**
 * With `quirks`, the value also has what cloning flattens or leaves out. With `isForHost`, it has only what comes back
 * from a sandbox as it was sent. With `isOrdinary`, it has only what can go as a tape. The seed decides all the rest.
 */
export function generate(seed, quirks, { hasDomExceptions = true, isForHost = false, isOrdinary = false } = {}) {
  const { below, pick, oneIn } = seeded(seed);
  const made = [];
  let budget = pick([3, 30, 300]);

  const times = (most, make) => Array.from({ length: below(most + 1) }, make);
  const remember = (object) => made[made.push(object) - 1];
  const indexLikeKeys = INDEX_LIKE_KEYS.filter((name) => !isOrdinary || name.length < 10);
  const key = () => pick(oneIn(4) ? indexLikeKeys : KEYS);

  function string() {
    const alphabet = pick(ALPHABETS);
    const text = times(pick([0, 3, 20, 200]), () => pick(alphabet)).join("");
    // V8 also has strings that are joined from others, or cut out of them.
    return pick([text, text, text + text, `漢${text}`.slice(1), text.repeat(oneIn(10) ? 100 : 1)]);
  }

  const primitives = [
    () => pick([undefined, null, true, false]),
    () => pick(NUMBERS),
    () => below(2 ** below(33)) * pick([1, -1, 0.37]),
    () => BigInt(below(100) - 50) ** BigInt(below(40)),
    string,
  ];
  const primitive = () => pick(primitives)();

  function define(object, name, value) {
    const asGetter = oneIn(12) && quirks && !isOrdinary;
    const descriptor = asGetter ? { get: () => value } : { value, writable: true };
    Object.defineProperty(object, name, { ...descriptor, enumerable: true, configurable: true });
  }

  function object() {
    const [prototype, hasHidden, isDictionary, isFrozen] = [below(8), oneIn(8), oneIn(8), oneIn(8)];
    const result = remember((quirks && [Object.create(null), new Instance()][prototype]) || {});
    if (quirks && isDictionary) result.gone = 1;
    times(pick([2, 6, 25]), () => define(result, key(), value()));
    if (quirks && isDictionary) delete result.gone;
    if (quirks && hasHidden)
      Object.defineProperties(result, { hidden: { value: 1 }, [Symbol()]: { enumerable: true } });
    return quirks && isFrozen ? Object.freeze(result) : result;
  }

  function array() {
    const result = remember([]);
    const element = pick([value, value, () => below(100), () => pick(NUMBERS)]);
    times(pick([3, 20]), () => result.push(element()));
    if (oneIn(4)) delete result[below(result.length)];
    if (oneIn(6)) result.length += pick([1, isOrdinary ? 50 : 5000, isOrdinary ? 2 : 2 ** 31]);
    if (oneIn(6)) define(result, pick(["name", "__proto__", "-1", "3", "4294967295"]), value());
    return result;
  }

  /** Objects of one shape, some of which differ from it a little. */
  function records() {
    const columns = times(6, () => [key(), pick([...primitives, value])]);
    const oddness = pick([3, 20, 1000]);
    const result = remember([]);
    times(60, () => {
      const odd = oneIn(oddness) && pick([columns.slice(1), columns.toReversed(), [...columns, [key(), value]]]);
      const entries = (odd || columns).map(([name, make]) => [name, oneIn(oddness) ? primitive() : make()]);
      result.push(remember(Object.fromEntries(entries)));
    });
    return result;
  }

  function buffer() {
    const length = 8 * below(pick([3, 40]));
    const result = new ArrayBuffer(length, oneIn(5) && !isOrdinary ? { maxByteLength: length + 8 * below(3) } : {});
    new Uint8Array(result).set(Array.from({ length }, () => below(256)));
    return remember(result);
  }

  function view() {
    const viewed = (oneIn(2) && made.findLast((other) => other instanceof ArrayBuffer)) || buffer();
    if (isForHost) return remember(new (pick(VIEWS))(viewed));
    const offset = 8 * below(viewed.byteLength / 8);
    return remember(new (pick(VIEWS))(viewed, offset, oneIn(2) ? undefined : below((viewed.byteLength - offset) / 8)));
  }

  function collection() {
    const result = remember(oneIn(2) ? new Map() : new Set());
    times(6, () => (result instanceof Map ? result.set(value(), value()) : result.add(value())));
    return result;
  }

  function error() {
    const result =
      oneIn(4) && hasDomExceptions
        ? new DOMException(string(), pick(["AbortError", "Odd"]))
        : new (pick(ERRORS))(string(), oneIn(2) ? { cause: primitive() } : {});
    return remember(Object.assign(result, { stack: isForHost ? `${result}` : string() }));
  }

  /** Large enough for a hash table, with gaps where entries were deleted. */
  function table() {
    const result = remember(pick([() => ({}), () => new Map(), () => new Set()])());
    const keyOf = pick([(i) => `key ${i}`, (i) => i, (i) => 1000 * i, (i) => (i % 2 ? `漢${i}` : i)]);
    const keys = times(pick([10, 300]), (_, i) => keyOf(i));
    for (const name of keys) {
      if (result instanceof Set) result.add(name);
      else if (result instanceof Map) result.set(name, value());
      else result[name] = value();
    }
    for (const name of keys.filter(() => !oneIn(pick([1, 20])) === (keys.length % 2 === 0))) {
      if (result.delete) result.delete(name);
      else delete result[name];
    }
    return result;
  }

  /** Its nodes have one shape, and know their parents. */
  function family(parent = null, depth = 0) {
    const node = remember({ parent, weight: pick(NUMBERS), children: [] });
    if (depth < 3) times(3, () => node.children.push(family(node, depth + 1)));
    return node;
  }

  function chain() {
    let inner = value();
    for (let depth = below(pick([10, 10, 200])); depth > 0; depth--) inner = oneIn(2) ? [inner] : { inner };
    return inner;
  }

  const leaves = [
    () => new Date(pick(NUMBERS)),
    () => new RegExp(pick(["", "a+", "漢/\\d", "(?<n>.)"]), pick(["", "g", "dimsuy", "v"])),
    () => (isOrdinary ? Uint8Array.of(1, below(256)) : Object(primitive() ?? 0)),
  ];
  const kinds = [
    object,
    object,
    object,
    array,
    array,
    records,
    buffer,
    view,
    collection,
    isOrdinary ? table : error,
    chain,
  ];
  kinds.push(() => remember(pick(leaves)()));
  kinds.push(() => pick(made));
  if (isOrdinary) kinds.push(() => family());

  function value() {
    return budget-- <= 0 || oneIn(3) ? primitive() : pick(kinds)();
  }
  return value();
}

/** All that can be observed of a value, a line for each part: types, key order, holes, and which objects are one. */
export function describe(root) {
  const numbers = new Map();
  const lines = [];
  const name = (value) => {
    if (typeof value === "string") return JSON.stringify(value);
    if (Object(value) !== value) return Object.is(value, -0) ? "-0" : `${typeof value} ${value}`;
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    return `#${numbers.get(value)}`;
  };
  const contentsOf = (object) => {
    if (object instanceof ArrayBuffer) return [object.resizable, object.maxByteLength, new Uint8Array(object).join()];
    if (ArrayBuffer.isView(object)) return [object.buffer, object.byteOffset, object.byteLength];
    if (object instanceof Map || object instanceof Set)
      return [...object.entries()].flatMap((entry) => [...entry, object.has(entry[0])]);
    if (object instanceof Error) return [object.name, object.message, object.stack, "cause" in object, object.cause];
    if (object instanceof RegExp) return [object.source, object.flags];
    if (!Array.isArray(object) && Object.getPrototypeOf(object) !== Object.prototype) return [object.valueOf()];
    return Reflect.ownKeys(object).flatMap((key) => [
      key,
      ...Object.values(Object.getOwnPropertyDescriptor(object, key)),
    ]);
  };
  lines.push(name(root));
  for (const [object, number] of numbers) {
    lines.push(`#${number} ${Object.getPrototypeOf(object).constructor.name}: ${contentsOf(object).map(name)}`);
  }
  return lines;
}
