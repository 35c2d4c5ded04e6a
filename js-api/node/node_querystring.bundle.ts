// https://nodejs.org/api/querystring.html
import { native } from "../native.ts";

type Coder = (text: string) => string;
export type Query = Record<string, string | string[]>;

const encode: Coder = (text) => encodeURIComponent(text);

/** The URL standard's decoder, which lets a stray "%" stand. */
function decode(given: string): string {
  const text = `${given}`;
  if (!text.includes("%")) return text;
  return native.parseQuery(`=${text.replaceAll("&", "%26").replaceAll("+", "%2B")}`)[0]?.[1] ?? "";
}

export function parse(
  text: unknown,
  separator?: string | null,
  equals?: string | null,
  options: { maxKeys?: number; decodeURIComponent?: Coder } = {},
): Query {
  const query: Query = Object.create(null);
  if (typeof text !== "string") return query;
  const { maxKeys = 1000, decodeURIComponent: decodePart = decode } = options;
  const between = equals || "=";
  const read: Coder = (part) => decodePart(part.includes("+") ? part.replaceAll("+", "%20") : part);
  for (const pair of text.split(separator || "&", maxKeys > 0 && maxKeys < Infinity ? maxKeys : undefined)) {
    if (pair === "") continue;
    const at = pair.indexOf(between);
    const key = read(at < 0 ? pair : pair.slice(0, at));
    const value = read(at < 0 ? "" : pair.slice(at + between.length));
    const earlier = query[key];
    if (Array.isArray(earlier)) earlier.push(value);
    else query[key] = earlier === undefined ? value : [earlier, value];
  }
  return query;
}

function toText(value: unknown): string {
  return Number.isFinite(value) || ["string", "bigint", "boolean"].includes(typeof value) ? `${value}` : "";
}

export function stringify(
  query: unknown,
  separator?: string | null,
  equals?: string | null,
  { encodeURIComponent: encodePart = encode }: { encodeURIComponent?: Coder } = {},
): string {
  if (typeof query !== "object" || query === null) return "";
  const pairs: string[] = [];
  for (const key of Object.keys(query)) {
    const values: unknown = query[key as never];
    const start = encodePart(key) + (equals || "=");
    for (const value of Array.isArray(values) ? values : [values]) pairs.push(start + encodePart(toText(value)));
  }
  return pairs.join(separator || "&");
}

export default { decode: parse, encode: stringify, escape: encode, parse, stringify, unescape: decode };
