// https://url.spec.whatwg.org/#interface-urlsearchparams
import { native } from "../native.ts";
import {
  defineHidden,
  defineInterface,
  inspectCustom,
  isIterable,
  isObject,
  PlatformObject,
  requireArguments,
  requireFunction,
  toSequence,
  toUsvString,
} from "../webidl.ts";

type Pair = [name: string, value: string];

type OnChange = (serialize: () => string) => void;

/** For url.ts: replaces the list, and has `onChange` told of each later change. */
export let linkSearchParams: (params: URLSearchParams, query: string, onChange: OnChange) => void;

function encode(text: string): string {
  if (!/[^\w*.-]/.test(text)) return text;
  return encodeURIComponent(text).replace(/%20|[!'()~]/g, (found) =>
    found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function toPairs(init: unknown): Pair[] {
  if (!isObject(init)) return native.parseQuery(toUsvString(init));
  if (isIterable(init)) {
    return toSequence(init, "The pairs").map((item) => {
      const pair = toSequence(item, "Each pair").map(toUsvString);
      if (pair.length !== 2) throw new TypeError("Each pair must have a name and a value");
      return pair as Pair;
    });
  }
  const record = new Map<string, string>();
  for (const key of Reflect.ownKeys(init)) {
    if (Reflect.getOwnPropertyDescriptor(init, key)?.enumerable) {
      record.set(toUsvString(key), toUsvString(init[key as never]));
    }
  }
  return [...record];
}

export class URLSearchParams extends PlatformObject {
  #pairs: Pair[];
  #serialized: string | undefined;
  #onChange: OnChange | undefined;

  constructor(init: unknown = "") {
    super();
    this.#pairs = toPairs(init);
  }

  #serialize(): string {
    this.#serialized ??= this.#pairs.map((pair) => `${encode(pair[0])}=${encode(pair[1])}`).join("&");
    return this.#serialized;
  }

  #changed(): void {
    this.#serialized = undefined;
    this.#onChange?.(() => this.#serialize());
  }

  #matcher(name: unknown, value: unknown = undefined): (pair: Pair) => boolean {
    const wantedName = toUsvString(name);
    const wantedValue = value === undefined ? undefined : toUsvString(value);
    return (pair) => pair[0] === wantedName && (wantedValue === undefined || pair[1] === wantedValue);
  }

  /** By index, so that changes made meanwhile are seen. */
  *#iterate<T>(select: (pair: Pair) => T): Generator<T> {
    for (let i = 0; i < this.#pairs.length; i++) yield select(this.#pairs[i] as Pair);
  }

  get size(): number {
    return this.#pairs.length;
  }

  append(name: unknown, value: unknown): void {
    requireArguments(arguments.length, 2, "append");
    this.#pairs.push([toUsvString(name), toUsvString(value)]);
    this.#changed();
  }

  delete(name: unknown, value: unknown = undefined): void {
    requireArguments(arguments.length, 1, "delete");
    const matches = this.#matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#changed();
  }

  get(name: unknown): string | null {
    requireArguments(arguments.length, 1, "get");
    return this.#pairs.find(this.#matcher(name))?.[1] ?? null;
  }

  getAll(name: unknown): string[] {
    requireArguments(arguments.length, 1, "getAll");
    return this.#pairs.filter(this.#matcher(name)).map((pair) => pair[1]);
  }

  has(name: unknown, value: unknown = undefined): boolean {
    requireArguments(arguments.length, 1, "has");
    return this.#pairs.some(this.#matcher(name, value));
  }

  set(name: unknown, value: unknown): void {
    requireArguments(arguments.length, 2, "set");
    const pair: Pair = [toUsvString(name), toUsvString(value)];
    const first = this.#pairs.findIndex((other) => other[0] === pair[0]);
    const pairs = this.#pairs;
    let kept = first < 0 ? pairs.length : first;
    pairs[kept++] = pair;
    for (let i = kept; i < pairs.length; i++) {
      if ((pairs[i] as Pair)[0] !== pair[0]) pairs[kept++] = pairs[i] as Pair;
    }
    pairs.length = kept;
    this.#changed();
  }

  sort(): void {
    this.#pairs.sort(([a], [b]) => (a < b ? -1 : Number(a > b)));
    this.#changed();
  }

  entries(): Iterator<Pair> {
    return this.#iterate(([name, value]): Pair => [name, value]);
  }

  keys(): Iterator<string> {
    return this.#iterate((pair) => pair[0]);
  }

  values(): Iterator<string> {
    return this.#iterate((pair) => pair[1]);
  }

  forEach(callback: unknown, thisArg: unknown = undefined): void {
    requireFunction(callback, "The callback of forEach");
    for (const [name, value] of this.#iterate((pair) => pair)) callback.call(thisArg, value, name, this);
  }

  override toString(): string {
    return this.#serialize();
  }

  [inspectCustom](_depth: number, options: object, inspect: (value: unknown, options: object) => string): unknown {
    if (!(#pairs in this)) return this;
    const pairs = this.#pairs.map((pair) => pair.map((text) => inspect(text, options)).join(" => "));
    return pairs.length > 0 ? `URLSearchParams { ${pairs.join(", ")} }` : "URLSearchParams {}";
  }

  static {
    linkSearchParams = (params, query, onChange) => {
      params.#pairs = native.parseQuery(query);
      params.#serialized = undefined;
      params.#onChange = onChange;
    };
  }
}

defineInterface({ URLSearchParams });
defineHidden(URLSearchParams.prototype, Symbol.iterator, URLSearchParams.prototype.entries);
