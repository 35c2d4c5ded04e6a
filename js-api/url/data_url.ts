// https://fetch.spec.whatwg.org/#data-urls, for text.
import { native } from "../native.ts";

declare global {
  interface Uint8ArrayConstructor {
    fromBase64(text: string): Uint8Array;
  }
}

function percentDecode(text: string): string {
  return native.parseQuery(`=${text.replaceAll("&", "%26").replaceAll("+", "%2B")}`)[0]?.[1] ?? "";
}

/** `url` must be normalised. */
export function readDataUrl(url: string): { mediaType: string; text: string } {
  const [, header, body] = /^data:([^,#]*),([^#]*)/.exec(url) ?? [];
  if (header === undefined || body === undefined) throw new TypeError("A data: URL needs a comma before its text");
  const text = percentDecode(body);
  return {
    mediaType: (header.split(";", 1)[0] as string).trim().toLowerCase(),
    text: /; *base64 *$/i.test(header) ? native.utf8ToString(Uint8Array.fromBase64(text), false) : text,
  };
}
