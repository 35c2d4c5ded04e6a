// https://mimesniff.spec.whatwg.org/#understanding-mime-types
import { isFieldText, isToken, trimWhitespace } from "../http/syntax.bundle.ts";

export interface MimeType {
  /** Such as `text/plain`. */
  essence: string;
  parameters: Map<string, string>;
}

const PARAMETER = /;[\t\n\r ]*([^;=]*)(?:=(?:"((?:[^"\\]|\\.?)*)"?[^;]*|([^;]*)))?/gs;

/** https://mimesniff.spec.whatwg.org/#parse-a-mime-type */
export function parseMimeType(input: string): MimeType | undefined {
  const text = trimWhitespace(input);
  const essence = trimWhitespace(text.split(";", 1)[0] as string);
  const parts = essence.split("/");
  if (parts.length !== 2 || !parts.every(isToken)) return undefined;
  const parameters = new Map<string, string>();
  for (const [, name = "", quoted, bare = ""] of text.matchAll(PARAMETER)) {
    // A bare value keeps the spaces that it starts with.
    const value = quoted?.replace(/\\(.)/gs, "$1") ?? (trimWhitespace(`=${bare}`).slice(1) || undefined);
    if (value === undefined || !isToken(name) || !isFieldText(value)) continue;
    if (!parameters.has(name.toLowerCase())) parameters.set(name.toLowerCase(), value);
  }
  return { essence: essence.toLowerCase(), parameters };
}

/** https://mimesniff.spec.whatwg.org/#serialize-a-mime-type */
export function serializeMimeType({ essence, parameters }: MimeType): string {
  let text = essence;
  for (const [name, value] of parameters) {
    text += `;${name}=${isToken(value) ? value : `"${value.replace(/["\\]/g, "\\$&")}"`}`;
  }
  return text;
}

/** https://fetch.spec.whatwg.org/#concept-header-extract-mime-type */
export function extractMimeType(contentType: string | undefined): MimeType | undefined {
  let result: MimeType | undefined;
  let charset: string | undefined;
  for (const value of contentType?.match(/(?:[^",]|"(?:[^"\\]|\\.?)*"?)+/gs) ?? []) {
    const type = parseMimeType(value);
    if (!type || type.essence === "*/*") continue;
    if (type.essence !== result?.essence) charset = type.parameters.get("charset");
    else if (charset !== undefined && !type.parameters.has("charset")) type.parameters.set("charset", charset);
    result = type;
  }
  return result;
}
