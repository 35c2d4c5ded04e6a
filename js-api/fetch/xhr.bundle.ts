// https://xhr.spec.whatwg.org/, as a thin layer over fetch. Only a URL that needs no network can be read synchronously.
import { Blob } from "../blob/blob.bundle.ts";
import { ProgressEvent } from "../blob/progress_event.bundle.ts";
import { findEncoding, TextDecoder } from "../encoding/text_decoder.ts";
import { decodeUtf8 } from "../encoding/utf8.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { AbortController } from "../events/abort.ts";
import { Event } from "../events/event.ts";
import { defineEventHandlers, dispatchTrusted, EventTarget } from "../events/event_target.ts";
import { clearTimeout, startTimer } from "../timers/timers.ts";
import { defineConstants, defineInterface, INTERNAL, requireArguments, toDomString } from "../webidl.ts";
import {
  extractMimeType,
  FormData,
  fetch,
  fetchLocally,
  isHttp,
  Request,
  Response,
  toRequestState,
} from "./fetch.bundle.ts";

const STATES = { UNSENT: 0, OPENED: 1, HEADERS_RECEIVED: 2, LOADING: 3, DONE: 4 };
const { UNSENT, OPENED, HEADERS_RECEIVED, LOADING, DONE } = STATES;
const BYTE_ORDER_MARKS = Object.entries({
  "utf-8": [0xef, 0xbb, 0xbf],
  "utf-16be": [0xfe, 0xff],
  "utf-16le": [0xff, 0xfe],
});

function invalidState(message: string): DOMException {
  return new DOMException(message, "InvalidStateError");
}

/** https://encoding.spec.whatwg.org/#decode */
function decodeText(bytes: Uint8Array, charset = "utf-8"): string {
  const marked = BYTE_ORDER_MARKS.find(([, mark]) => mark.every((byte, i) => bytes[i] === byte));
  return new TextDecoder(marked?.[0] ?? findEncoding(charset)?.name).decode(bytes);
}

export class XMLHttpRequest extends EventTarget {
  responseType = "";
  timeout = 0;
  withCredentials = false;
  #state = UNSENT;
  /** Made by `open`, so that a blob: URL may be revoked right after it. */
  #request!: Request;
  #isAsync = true;
  /** Set while a request is under way. */
  #sending: AbortController | undefined;
  #head: Response | undefined;
  #bytes: Uint8Array | undefined;
  #response: unknown;
  #text: string | undefined;
  #overridingType: string | undefined;

  get readyState(): number {
    return this.#state;
  }

  get status(): number {
    return this.#head?.status ?? 0;
  }

  get statusText(): string {
    return this.#head?.statusText ?? "";
  }

  get responseURL(): string {
    return this.#head?.url ?? "";
  }

  get responseText(): string {
    if (this.responseType && this.responseType !== "text") throw invalidState("The responseType is not text");
    if (!this.#bytes) return "";
    const charsetOf = (type: string | undefined) => extractMimeType(type)?.parameters.get("charset");
    this.#text ??= decodeText(this.#bytes, charsetOf(this.#overridingType) ?? charsetOf(this.#statedType));
    return this.#text;
  }

  get #statedType(): string {
    return this.getResponseHeader("content-type") ?? "";
  }

  get response(): unknown {
    if (!this.responseType || this.responseType === "text") return this.responseText;
    if (!this.#bytes) return null;
    this.#response ??= this.#convert(this.#bytes);
    return this.#response;
  }

  #convert(bytes: Uint8Array): unknown {
    if (this.responseType === "arraybuffer") return bytes.slice().buffer;
    if (this.responseType === "blob") return new Blob([bytes], { type: this.#overridingType ?? this.#statedType });
    try {
      return this.responseType === "json" ? JSON.parse(decodeUtf8(bytes)) : null;
    } catch {
      return null;
    }
  }

  open(method: unknown, url: unknown, isAsync: unknown = true): void {
    requireArguments(arguments.length, 2, "open");
    this.#request = new Request(toDomString(url), { method: toDomString(method) });
    this.#isAsync = !!isAsync;
    this.#reset();
    if (this.#state !== OPENED) this.#enter(OPENED);
  }

  setRequestHeader(name: unknown, value: unknown): void {
    this.#requireOpened();
    this.#request.headers.append(name, value);
  }

  overrideMimeType(type: unknown): void {
    if (this.#state >= LOADING) throw invalidState("The response has already arrived");
    const text = toDomString(type);
    this.#overridingType = extractMimeType(text) ? text : "application/octet-stream";
  }

  getResponseHeader(name: unknown): string | null {
    return this.#head?.headers.get(name) ?? null;
  }

  getAllResponseHeaders(): string {
    return [...(this.#head?.headers ?? [])].map(([name, value]) => `${name}: ${value}\r\n`).join("");
  }

  send(body: unknown = null): void {
    this.#requireOpened();
    const { method, headers } = this.#request;
    // Only the type that names its boundary makes a form readable, and axios sets another.
    if (body instanceof FormData) headers.delete("content-type");
    const init = { body: method === "GET" || method === "HEAD" ? null : body };
    if (this.#isAsync) this.#sendAsync(init);
    else this.#sendSync(init);
  }

  abort(): void {
    if (this.#sending) this.#fail("abort");
    if (this.#state !== DONE) return;
    this.#reset();
    this.#state = UNSENT;
  }

  #sendSync(init: object): void {
    const request = toRequestState(this.#request, init);
    if (isHttp(request.url)) {
      throw new DOMException("A synchronous XMLHttpRequest cannot use the network: use fetch", "NotSupportedError");
    }
    this.#state = DONE;
    try {
      const response = fetchLocally(request);
      this.#head = new Response(INTERNAL, response);
      this.#bytes = (response.body?.content as Uint8Array | undefined) ?? new Uint8Array();
    } catch (error) {
      throw error instanceof DOMException ? error : new DOMException(`${(error as Error).cause}`, "NetworkError");
    }
    this.#finish("load");
  }

  async #sendAsync(init: object): Promise<void> {
    const sending = new AbortController();
    const { signal } = sending;
    this.#sending = sending;
    this.#progress("loadstart");
    const onTimeout = () => signal.aborted || this.#fail("timeout");
    const timer = this.timeout > 0 ? startTimer(onTimeout, Math.trunc(this.timeout)) : undefined;
    try {
      const head = await fetch(this.#request, { ...init, signal });
      this.#head = head;
      this.#enter(HEADERS_RECEIVED);
      const bytes = new Uint8Array(await head.arrayBuffer());
      signal.throwIfAborted();
      this.#bytes = bytes;
      this.#enter(LOADING);
      if (!signal.aborted) this.#progress("progress");
      if (!signal.aborted) this.#finish("load");
    } catch (error) {
      const { message } = ((error as Error).cause ?? error) as Error;
      if (!signal.aborted) this.#fail("error", { message });
    } finally {
      clearTimeout(timer);
    }
  }

  #requireOpened(): void {
    if (this.#state !== OPENED || this.#sending) throw invalidState("The request must be opened, and not yet sent");
  }

  #reset(): void {
    this.#sending?.abort();
    this.#sending = this.#head = this.#bytes = this.#response = this.#text = undefined;
  }

  #enter(state: number): void {
    this.#state = state;
    dispatchTrusted(this, new Event("readystatechange"));
  }

  #progress(type: string, extras?: object): void {
    const size = this.#bytes?.length ?? 0;
    const event = new ProgressEvent(type, { lengthComputable: size > 0, loaded: size, total: size });
    dispatchTrusted(this, Object.assign(event, extras));
  }

  /** The standard has no way to say why, so an error event gets a `message`, where axios looks for one. */
  #fail(type: string, extras?: { message: string }): void {
    this.#reset();
    this.#finish(type, extras);
  }

  #finish(type: string, extras?: object): void {
    this.#sending = undefined;
    this.#enter(DONE);
    this.#progress(type, extras);
    this.#progress("loadend");
  }
}

const EVENTS = ["readystatechange", "loadstart", "progress", "abort", "error", "load", "timeout", "loadend"];
defineEventHandlers(XMLHttpRequest.prototype, ...EVENTS);
defineInterface({ XMLHttpRequest }, ["readyState", "status", "responseURL"]);
defineConstants(XMLHttpRequest, STATES);
