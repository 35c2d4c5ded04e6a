// The header methods of https://nodejs.org/api/http.html#class-httpoutgoingmessage
import { adopting } from "../net/inheritance.bundle.ts";
import { invalidArgType, nodeError, validateString } from "../node/node.bundle.ts";
import { Stream } from "../node/node_stream.bundle.ts";
import { isFieldText, isToken } from "./syntax.bundle.ts";

export type FieldValue = string | number | readonly (string | number)[];
/** An object, pairs, or names and values by turns. */
export type Fields = Record<string, FieldValue> | unknown[];

export function validateHeaderName(name: unknown, label = "Header name"): asserts name is string {
  if (typeof name === "string" && isToken(name)) return;
  throw nodeError(TypeError, "ERR_INVALID_HTTP_TOKEN", `${label} must be a valid HTTP token ["${String(name)}"]`);
}

/** Returns the text that was checked, since a value need not give the same twice. */
export function toFieldText(name: string, value: unknown): string {
  if (value === undefined) {
    throw nodeError(TypeError, "ERR_HTTP_INVALID_HEADER_VALUE", `Invalid value "undefined" for header "${name}"`);
  }
  const text = `${value}`;
  if (isFieldText(text)) return text;
  throw nodeError(TypeError, "ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`);
}

export function validateHeaderValue(name: string, value: unknown): void {
  toFieldText(name, value);
}

export function toPairs(fields: Fields): [string, FieldValue][] {
  if (!Array.isArray(fields)) return Object.entries(fields);
  if (Array.isArray(fields[0])) return fields as [string, FieldValue][];
  if (fields.length % 2 !== 0) throw invalidArgType("headers", "names and values by turns", fields);
  return Array.from({ length: fields.length / 2 }, (_, i) => fields.slice(2 * i, 2 * i + 2) as [string, FieldValue]);
}

function toLines(name: string, value: unknown): string {
  if (!Array.isArray(value)) return `${name}: ${toFieldText(name, value)}\r\n`;
  if (name.toLowerCase() === "cookie") return toLines(name, value.join("; "));
  let lines = "";
  for (const each of value) lines += `${name}: ${toFieldText(name, each)}\r\n`;
  return lines;
}

/** For trailers and interim responses. */
export function serializeFields(fields: Fields): string {
  let lines = "";
  for (const [name, value] of toPairs(fields)) {
    validateHeaderName(name);
    lines += toLines(name, value);
  }
  return lines;
}

function toKey(name: unknown): string {
  validateString(name, "name");
  return name.toLowerCase();
}

export class HeaderStore extends adopting(Stream) {
  /** The whole head, once it is settled. Middleware looks at it under this name. */
  _header: string | null = null;
  /** By name in lower case. */
  readonly #fields = new Map<string, [name: string, value: FieldValue]>();

  get headersSent(): boolean {
    return !!this._header;
  }

  setHeader(name: string, value: FieldValue): this {
    this.requireHeadUnsent("set");
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#fields.set(name.toLowerCase(), [name, value]);
    return this;
  }

  setHeaders(headers: Iterable<[string, FieldValue]>): this {
    if (Array.isArray(headers) || !(Symbol.iterator in Object(headers))) {
      throw invalidArgType("headers", "an instance of Headers or Map", headers);
    }
    this.setFields([...headers]);
    return this;
  }

  appendHeader(name: string, value: FieldValue): this {
    this.requireHeadUnsent("append");
    const field = this.#fields.get(toKey(name));
    if (!field) return this.setHeader(name, value);
    validateHeaderValue(name, value);
    field[1] = [field[1], value].flat();
    return this;
  }

  getHeader(name: string): FieldValue | undefined {
    return this.#fields.get(toKey(name))?.[1];
  }

  getHeaders(): Record<string, FieldValue> {
    const headers = Object.create(null);
    for (const [key, [, value]] of this.#fields) headers[key] = value;
    return headers;
  }

  getHeaderNames(): string[] {
    return [...this.#fields.keys()];
  }

  getRawHeaderNames(): string[] {
    return Array.from(this.#fields.values(), ([name]) => name);
  }

  hasHeader(name: string): boolean {
    return this.#fields.has(toKey(name));
  }

  removeHeader(name: string): void {
    this.requireHeadUnsent("remove");
    this.#fields.delete(toKey(name));
  }

  protected requireHeadUnsent(verb: string): void {
    if (!this._header) return;
    throw nodeError(Error, "ERR_HTTP_HEADERS_SENT", `Cannot ${verb} headers after they are sent to the client`);
  }

  /** They replace earlier ones of the same name. A list may have a name more than once. */
  protected setFields(fields: Fields): void {
    if (Array.isArray(fields)) {
      const pairs = toPairs(fields);
      for (const [name] of pairs) this.removeHeader(name);
      for (const [name, value] of pairs) this.appendHeader(name, value);
    } else {
      for (const name of Object.keys(fields)) this.setHeader(name, fields[name] as FieldValue);
    }
  }

  protected fieldAt(key: string): FieldValue | undefined {
    return this.#fields.get(key)?.[1];
  }

  protected fieldLines(): string {
    let lines = "";
    for (const [name, value] of this.#fields.values()) {
      lines += typeof value === "string" ? `${name}: ${value}\r\n` : toLines(name, value);
    }
    return lines;
  }
}
