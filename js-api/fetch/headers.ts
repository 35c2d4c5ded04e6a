// https://fetch.spec.whatwg.org/#headers-class. As in other servers' runtimes, no name is forbidden.
import { isToken, trimWhitespace } from "../http/syntax.bundle.ts";
import {
  defineInspection,
  defineInterface,
  isIterable,
  isObject,
  PlatformObject,
  requireArguments,
  toDomString,
  toSequence,
} from "../webidl.ts";
import { definePairIterable, type Pair, type PairIterable } from "./iterable.ts";

interface Field {
  /** As it was first written. */
  readonly name: string;
  readonly values: string[];
}

/** https://fetch.spec.whatwg.org/#concept-header-list. A `key` is a name in lower case. */
export class HeaderList {
  readonly #fields = new Map<string, Field>();
  #sorted: Pair<string>[] | undefined;

  constructor(other?: HeaderList) {
    if (other)
      for (const [key, { name, values }] of other.#fields) this.#fields.set(key, { name, values: [...values] });
  }

  get(key: string): string | undefined {
    return this.#fields.get(key)?.values.join(key === "cookie" ? "; " : ", ");
  }

  getAll(key: string): readonly string[] {
    return this.#fields.get(key)?.values ?? [];
  }

  has(key: string): boolean {
    return this.#fields.has(key);
  }

  set(name: string, value: string): void {
    const key = name.toLowerCase();
    this.#fields.set(key, { name: this.#fields.get(key)?.name ?? name, values: [value] });
    this.#sorted = undefined;
  }

  append(name: string, value: string): void {
    const key = name.toLowerCase();
    const field = this.#fields.get(key);
    if (field) field.values.push(value);
    else this.#fields.set(key, { name, values: [value] });
    this.#sorted = undefined;
  }

  delete(key: string): void {
    if (this.#fields.delete(key)) this.#sorted = undefined;
  }

  /** In the order of writing, with the values of a name combined. */
  forEach(visit: (key: string, name: string, value: string) => void): void {
    for (const [key, { name }] of this.#fields) visit(key, name, this.get(key) as string);
  }

  /** https://fetch.spec.whatwg.org/#concept-header-list-sort-and-combine */
  sorted(): readonly Pair<string>[] {
    this.#sorted ??= [...this.#fields.keys()].sort().flatMap((key) => {
      const values = key === "set-cookie" ? this.getAll(key) : [this.get(key) as string];
      return values.map((value): Pair<string> => [key, value]);
    });
    return this.#sorted;
  }
}

function toName(name: unknown): string {
  const text = toDomString(name);
  if (!isToken(text)) throw new TypeError(`${JSON.stringify(text)} is not a valid header name`);
  return text;
}

function toValue(name: string, value: unknown): string {
  const text = trimWhitespace(toDomString(value));
  if (/[\0\r\n\u0100-\uffff]/.test(text)) {
    throw new TypeError(`The header ${name} has a line break, a NUL or a character beyond Latin-1 in its value`);
  }
  return text;
}

function append(list: HeaderList, name: unknown, value: unknown): void {
  const text = toName(name);
  list.append(text, toValue(text, value));
}

let listOf: (value: object) => HeaderList | undefined;

/** The object through which a script sees a list. */
export let wrapHeaders: (list: HeaderList, immutable: boolean) => Headers;

/** https://fetch.spec.whatwg.org/#concept-headers-fill */
export function toHeaderList(init: unknown): HeaderList {
  if (init === undefined) return new HeaderList();
  if (!isObject(init)) throw new TypeError("Headers must be an object, or an array of pairs");
  if (listOf(init) && (init as Headers)[Symbol.iterator] === entries) return new HeaderList(listOf(init));
  const list = new HeaderList();
  if (isIterable(init)) {
    for (const item of init) {
      const pair = toSequence(item, "Each header");
      if (pair.length !== 2) throw new TypeError("Each header must have a name and a value");
      append(list, pair[0], pair[1]);
    }
    return list;
  }
  for (const key of Reflect.ownKeys(init)) {
    if (Reflect.getOwnPropertyDescriptor(init, key)?.enumerable) append(list, toName(key), init[key as never]);
  }
  return list;
}

export class Headers extends (PlatformObject as new () => PairIterable<string>) {
  #list: HeaderList;
  #immutable = false;

  constructor(init: unknown = undefined) {
    super();
    this.#list = toHeaderList(init);
  }

  #changeable(): HeaderList {
    if (this.#immutable) throw new TypeError("These headers are immutable");
    return this.#list;
  }

  append(name: unknown, value: unknown): void {
    requireArguments(arguments.length, 2, "append");
    append(this.#changeable(), name, value);
  }

  delete(name: unknown): void {
    requireArguments(arguments.length, 1, "delete");
    this.#changeable().delete(toName(name).toLowerCase());
  }

  get(name: unknown): string | null {
    requireArguments(arguments.length, 1, "get");
    return this.#list.get(toName(name).toLowerCase()) ?? null;
  }

  getSetCookie(): string[] {
    return [...this.#list.getAll("set-cookie")];
  }

  has(name: unknown): boolean {
    requireArguments(arguments.length, 1, "has");
    return this.#list.has(toName(name).toLowerCase());
  }

  set(name: unknown, value: unknown): void {
    requireArguments(arguments.length, 2, "set");
    const text = toName(name);
    this.#changeable().set(text, toValue(text, value));
  }

  static {
    listOf = (value) => (#list in value ? value.#list : undefined);
    wrapHeaders = (list, immutable) => {
      const headers = new Headers();
      headers.#list = list;
      headers.#immutable = immutable;
      return headers;
    };
    defineInterface({ Headers });
    definePairIterable(Headers, (headers) => headers.#list.sorted());
    defineInspection(Headers, (headers: Headers) =>
      Object.fromEntries(headers.#list.sorted().map(([key]) => [key, headers.#list.get(key)])),
    );
  }
}

const { entries } = Headers.prototype;
