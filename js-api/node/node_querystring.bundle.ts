// https://nodejs.org/api/querystring.html
import { native } from "../native.ts";

type Coder = (text: string) => string;
export type Query = Record<string, string | string[]>;

const encode: Coder = (text) => encodeURIComponent(text);

/** The URL standard's decoder, which lets a stray "%" stand. */
const decode: Coder = (text) =>
  native.parseQuery(`=${`${text}`.replaceAll("&", "%26").replaceAll("+", "%2B")}`)[0]?.[1] ?? "";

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
  for (const pair of text.split(separator || "&", maxKeys > 0 && maxKeys < Infinity ? maxKeys : undefined)) {
    if (pair === "") continue;
    const [first = "", ...rest] = pair.split(between);
    const [key, value] = [first, rest.join(between)].map((it) => decodePart(it.replaceAll("+", "%20"))) as [
      string,
      string,
    ];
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
  return Object.entries(query)
    .flatMap(([key, values]) => [values].flat().map((it) => encodePart(key) + (equals || "=") + encodePart(toText(it))))
    .join(separator || "&");
}

export default { decode: parse, encode: stringify, escape: encode, parse, stringify, unescape: decode };
