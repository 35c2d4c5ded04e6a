// https://fetch.spec.whatwg.org/#scheme-fetch, for the schemes that need no network. None of them waits.

import { Fault } from "../../ipc/context/supervisor.capnp.ts";
import { bytesOfBlob } from "../blob/blob.bundle.ts";
import { decodeUtf8, encodeUtf8 } from "../encoding/utf8.ts";
import { trimWhitespace } from "../http/syntax.bundle.ts";
import { toError } from "../modules/sources.ts";
import { native } from "../native.ts";
import { fileUrlToPath } from "../url/file_url.ts";
import { Body } from "./body.ts";
import { networkError } from "./errors.ts";
import { HeaderList } from "./headers.ts";
import { parseMimeType, serializeMimeType } from "./mime.ts";
import type { RequestState } from "./request.ts";
import { newResponseState, type ResponseState } from "./response.ts";

declare module "../native.ts" {
  interface Native {
    readCodeBytes(path: string): Uint8Array | [found: false, fault: Fault, message: string];
  }
}

const TYPES_OF_FILES = new Map([
  ["cjs", "text/javascript"],
  ["css", "text/css"],
  ["csv", "text/csv"],
  ["html", "text/html"],
  ["js", "text/javascript"],
  ["json", "application/json"],
  ["mjs", "text/javascript"],
  ["txt", "text/plain"],
  ["wasm", "application/wasm"],
]);

function respondWith(bytes: Uint8Array, type: string): ResponseState {
  const response = newResponseState(200, "OK", new HeaderList());
  response.headers.set("content-length", `${bytes.length}`);
  response.headers.set("content-type", type);
  response.body = new Body(bytes);
  return response;
}

/** https://url.spec.whatwg.org/#percent-decode */
function percentDecode(text: string): Uint8Array {
  const bytes = encodeUtf8(text);
  let length = 0;
  for (let i = 0; i < bytes.length; i++) {
    const isEscape = bytes[i] === 0x25 && /^[0-9a-f]{2}$/i.test(text.slice(i + 1, i + 3));
    bytes[length++] = isEscape ? Number.parseInt(text.slice(i + 1, i + 3), 16) : (bytes[i] as number);
    if (isEscape) i += 2;
  }
  return bytes.subarray(0, length);
}

/** https://fetch.spec.whatwg.org/#data-url-processor. A normalised URL is ASCII. */
function fetchData(url: string): ResponseState {
  const [, header, text] = /^data:([^,#]*),([^#]*)/.exec(url) ?? [];
  if (header === undefined || text === undefined) throw new TypeError("a data: URL needs a comma before its data");
  const whole = trimWhitespace(header);
  const type = whole.replace(/; *base64$/i, "");
  const bytes = type === whole ? percentDecode(text) : Uint8Array.fromBase64(decodeUtf8(percentDecode(text)));
  const parsed = parseMimeType(type.startsWith(";") ? `text/plain${type}` : type);
  return respondWith(bytes, parsed ? serializeMimeType(parsed) : "text/plain;charset=US-ASCII");
}

function fetchFile(url: string): ResponseState {
  const path = fileUrlToPath(url);
  const file = native.readCodeBytes(path);
  if (Array.isArray(file)) {
    throw file[1] === Fault.NotFound
      ? Object.assign(new Error(file[2]), { code: "ENOENT" })
      : toError(file[1], file[2]);
  }
  return respondWith(file, TYPES_OF_FILES.get(path.slice(path.lastIndexOf(".") + 1)) ?? "application/octet-stream");
}

function fetchBlob({ blob, method, headers }: RequestState): ResponseState {
  if (!blob) throw new TypeError("the blob: URL has been revoked, or was never made");
  if (method !== "GET") throw new TypeError("a blob: URL takes only GET");
  const range = headers.get("range");
  if (range === undefined) return respondWith(bytesOfBlob(blob), blob.type);

  const [, from, to] = /^bytes[\t ]*=[\t ]*(\d*)[\t ]*-[\t ]*(\d*)$/.exec(range) ?? [];
  const first = from ? Number(from) : Math.max(blob.size - Number(to || Number.NaN), 0);
  const last = Math.min(from && to ? Number(to) : blob.size, blob.size - 1);
  if (!(first <= last)) throw new TypeError(`the blob has no range "${range}"`);
  const response = respondWith(bytesOfBlob(blob).subarray(first, last + 1), blob.type);
  response.headers.set("content-range", `bytes ${first}-${last}/${blob.size}`);
  return { ...response, status: 206, statusText: "Partial Content" };
}

function fetchByScheme(request: RequestState): ResponseState {
  const { href, protocol } = request.url;
  if (protocol === "data:") return fetchData(href);
  if (protocol === "blob:") return fetchBlob(request);
  if (protocol !== "file:") throw new TypeError(`the scheme ${protocol} is not supported`);
  if (request.method !== "GET" && request.method !== "HEAD") throw new TypeError("a file takes only GET and HEAD");
  return fetchFile(href);
}

export function fetchLocally(request: RequestState): ResponseState {
  try {
    const response = fetchByScheme(request);
    const body = request.method === "HEAD" ? null : response.body;
    return { ...response, type: "basic", url: request.url.href, immutable: true, body };
  } catch (error) {
    throw networkError(error);
  }
}
