// multipart/form-data: https://www.rfc-editor.org/rfc/rfc7578
import { Blob, File } from "../blob/blob.bundle.ts";
import { decodeUtf8, encodeUtf8 } from "../encoding/utf8.ts";
import { native } from "../native.ts";
import type { Entry } from "./form_data.ts";

declare module "../native.ts" {
  interface Native {
    /** In linear time. -1 if it is absent. */
    findBytes(haystack: Uint8Array, needle: Uint8Array, from: number): number;
  }
}

const normalizeLines = (text: string) => text.replace(/\r\n?|\n/g, "\r\n");
const escapeName = (name: string) => name.replace(/["\r\n]/g, encodeURIComponent);
const unescapeName = (name: string) => name.replace(/%(22|0d|0a)/gi, decodeURIComponent);

/** https://html.spec.whatwg.org/multipage/form-control-infrastructure.html#multipart-form-data */
export function encodeMultipart(entries: Entry[]): [content: Blob, type: string] {
  const random = new Uint8Array(16);
  native.fillRandom(random);
  const boundary = `----formdata-${random.toHex()}`;
  const parts = entries.flatMap(([name, value]) => {
    const start = `--${boundary}\r\nContent-Disposition: form-data; name="${escapeName(normalizeLines(name))}"`;
    if (typeof value === "string") return `${start}\r\n\r\n${normalizeLines(value)}\r\n`;
    const type = value.type || "application/octet-stream";
    return [`${start}; filename="${escapeName(value.name)}"\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n"];
  });
  return [new Blob([...parts, `--${boundary}--\r\n`]), `multipart/form-data; boundary=${boundary}`];
}

function malformed(why: string): TypeError {
  return new TypeError(`The body is not valid multipart/form-data: ${why}`);
}

function toEntry(head: string, content: Uint8Array): Entry {
  const field = (name: string) => new RegExp(`\\r\\n${name}:([^\\r\\n]*)`, "i").exec(head)?.[1]?.trim();
  const disposition = field("content-disposition") ?? "";
  const parameters = new Map<string, string>();
  for (const [, key = "", quoted, bare = ""] of disposition.matchAll(/;\s*([\w*]+)=(?:"([^"]*)"|([^;\s]*))/g)) {
    parameters.set(key.toLowerCase(), quoted ?? bare);
  }
  const name = parameters.get("name");
  if (name === undefined || !/^form-data\s*;/i.test(disposition)) throw malformed("a part has no name");
  const encoded = /^utf-8'[^']*'(.*)/i.exec(parameters.get("filename*") ?? "")?.[1];
  const fileName = encoded === undefined ? parameters.get("filename") : native.parseQuery(`=${encoded}`)[0]?.[1];
  if (fileName === undefined) return [unescapeName(name), native.utf8ToString(content, false)];
  const type = field("content-type") ?? "text/plain";
  return [unescapeName(name), new File([content], unescapeName(fileName), { type })];
}

export function decodeMultipart(bytes: Uint8Array, boundary: string | undefined): Entry[] {
  if (!boundary) throw malformed("its Content-Type names no boundary");
  const delimiter = encodeUtf8(`\r\n--${boundary}`);
  const blankLine = encodeUtf8("\r\n\r\n");
  const find = (needle: Uint8Array, from: number) => {
    const found = native.findBytes(bytes, needle, from);
    if (found < 0) throw malformed("it ends before its last boundary");
    return found;
  };
  const entries: Entry[] = [];
  // The first delimiter needs no line break before it.
  let position = find(delimiter.subarray(2), 0) + delimiter.length - 2;
  while (decodeUtf8(bytes.subarray(position, position + 2)) !== "--") {
    const headEnd = find(blankLine, position);
    const end = find(delimiter, headEnd + 2);
    entries.push(toEntry(decodeUtf8(bytes.subarray(position, headEnd)), bytes.subarray(headEnd + 4, end)));
    position = end + delimiter.length;
  }
  return entries;
}
