// https://websockets.spec.whatwg.org/#the-websocket-interface
import { blobOfBytes, bytesOfBlob, isBlob } from "../blob/blob.bundle.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { Event } from "../events/event.ts";
import { defineEventHandlers, dispatchTrusted, EventTarget } from "../events/event_target.ts";
import { ErrorEvent } from "../events/events.ts";
import { job } from "../global/job.ts";
import { isToken } from "../http/syntax.bundle.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { fireFromNetwork } from "../messaging/message_event.ts";
import { byteLengthOf, refusals } from "../net/sockets.bundle.ts";
import { URL } from "../url/url.ts";
import {
  type Dictionary,
  defineConstants,
  defineInterface,
  isBufferSource,
  isIterable,
  isObject,
  requireArguments,
  toBytes,
  toDictionary,
  toDomString,
  toSequence,
  toUsvString,
} from "../webidl.ts";
import { WebSocketConnection } from "./connection.ts";

const [CONNECTING, OPEN, CLOSING, CLOSED] = [0, 1, 2, 3];
const ABNORMAL_CLOSURE = 1006;
const LONGEST_REASON = 123;

/** https://websockets.spec.whatwg.org/#the-closeevent-interface */
export class CloseEvent extends Event {
  readonly #code: number;
  readonly #reason: string;
  readonly #wasClean: boolean;

  constructor(type: unknown, init: unknown = undefined) {
    requireArguments(arguments.length, 1, "CloseEvent");
    super(type, init);
    const { code, reason = "", wasClean } = toDictionary(init, "An event's options");
    this.#code = (code as number) & 0xffff;
    this.#reason = toUsvString(reason);
    this.#wasClean = !!wasClean;
  }

  get wasClean(): boolean {
    return this.#wasClean;
  }

  get code(): number {
    return this.#code;
  }

  get reason(): string {
    return this.#reason;
  }
}

function toSocketUrl(text: string): URL {
  const url = URL.parse(text, job.url || undefined);
  if (url?.protocol === "http:" || url?.protocol === "https:") url.protocol = url.protocol.replace("http", "ws");
  if (url?.protocol !== "ws:" && url?.protocol !== "wss:") {
    throw new DOMException(`"${text}" is not a ws: or wss: URL`, "SyntaxError");
  }
  if (url.href.includes("#")) throw new DOMException("A WebSocket's URL cannot have a fragment", "SyntaxError");
  return url;
}

function toProtocols(value: unknown = []): string[] {
  const protocols = isIterable(value) ? toSequence(value, "The protocols", toDomString) : [toDomString(value)];
  if (!protocols.every(isToken) || new Set(protocols.map((name) => name.toLowerCase())).size < protocols.length) {
    throw new DOMException("A WebSocket's protocols must be tokens, and differ from each other", "SyntaxError");
  }
  return protocols;
}

function toFields(headers: unknown): [string, string][] {
  if (headers === undefined) return [];
  const { Headers } = loadBundle<typeof import("../fetch/fetch.bundle.ts")>("fetch");
  return [...(new Headers(headers) as unknown as Iterable<[string, string]>)];
}

export class WebSocket extends EventTarget {
  readonly #url: string;
  readonly #connection: WebSocketConnection;
  #readyState = CONNECTING;
  #protocol = "";
  #binaryType: "blob" | "arraybuffer" = "blob";
  /** The bytes that were sent too late. */
  #discarded = 0;

  /** As in Node.js, Deno and Bun, the second argument may also be `{ protocols, headers }`. */
  constructor(url: unknown, protocols: unknown = undefined) {
    requireArguments(arguments.length, 1, "WebSocket");
    super();
    const parsed = toSocketUrl(toUsvString(url));
    const options = (isObject(protocols) && !isIterable(protocols) ? protocols : { protocols }) as Dictionary;
    const { origin } = parsed;
    this.#url = parsed.href;
    this.#connection = new WebSocketConnection(parsed, toProtocols(options.protocols), toFields(options.headers), {
      onOpen: (protocol) => {
        this.#protocol = protocol;
        this.#readyState = OPEN;
        dispatchTrusted(this, new Event("open"));
      },
      onMessage: (data) => {
        if (this.#readyState !== OPEN) return;
        const isAsItIs = typeof data === "string" || this.#binaryType === "arraybuffer";
        fireFromNetwork(this, "message", isAsItIs ? data : blobOfBytes(new Uint8Array(data), ""), origin, "");
      },
      onClosing: () => {
        this.#readyState = CLOSING;
      },
      onClosed: (outcome) => this.#onClosed(outcome),
    });
  }

  #onClosed(outcome: { code: number; reason: string } | Error): void {
    this.#readyState = CLOSED;
    if (!(outcome instanceof Error)) {
      dispatchTrusted(this, new CloseEvent("close", { ...outcome, wasClean: true }));
      return;
    }
    const refusal = refusals.get(outcome);
    const error = refusal
      ? new DOMException(refusal, "NotAllowedError")
      : new TypeError(`The WebSocket failed: ${outcome.message}`, { cause: outcome });
    dispatchTrusted(this, new ErrorEvent("error", { error, message: error.message }));
    dispatchTrusted(this, new CloseEvent("close", { code: ABNORMAL_CLOSURE }));
  }

  get url(): string {
    return this.#url;
  }

  get readyState(): number {
    return this.#readyState;
  }

  get bufferedAmount(): number {
    return this.#connection.bufferedAmount + this.#discarded;
  }

  get extensions(): string {
    return "";
  }

  get protocol(): string {
    return this.#protocol;
  }

  get binaryType(): string {
    return this.#binaryType;
  }

  set binaryType(value: unknown) {
    const type = toDomString(value);
    if (type === "blob" || type === "arraybuffer") this.#binaryType = type;
  }

  send(data: unknown): void {
    requireArguments(arguments.length, 1, "send");
    const content = toContent(data);
    if (this.#readyState === OPEN) this.#connection.send(content);
    else if (this.#readyState === CONNECTING)
      throw new DOMException("The WebSocket is not open yet", "InvalidStateError");
    else this.#discarded += byteLengthOf(content);
  }

  close(code: unknown = undefined, reason: unknown = undefined): void {
    const status = code === undefined ? undefined : Math.round(+(code as number));
    const text = reason === undefined ? "" : toUsvString(reason);
    if (status !== undefined && status !== 1000 && !(status >= 3000 && status <= 4999)) {
      throw new DOMException("A close code must be 1000, or from 3000 to 4999", "InvalidAccessError");
    }
    if (byteLengthOf(text) > LONGEST_REASON) {
      throw new DOMException(`A close reason can have at most ${LONGEST_REASON} bytes`, "SyntaxError");
    }
    if (this.#readyState === CONNECTING) this.#connection.fail(new Error("it was closed before it had opened"));
    else if (this.#readyState === OPEN) this.#connection.close(status ?? (text === "" ? undefined : 1000), text);
    this.#readyState = Math.max(this.#readyState, CLOSING);
  }
}

function toContent(data: unknown): string | Uint8Array {
  if (typeof data === "string") return data;
  if (isBufferSource(data)) return toBytes(data, "The data");
  return isBlob(data) ? bytesOfBlob(data) : toDomString(data);
}

defineEventHandlers(WebSocket.prototype, "open", "error", "close", "message");
defineConstants(WebSocket, { CONNECTING, OPEN, CLOSING, CLOSED });
defineInterface({ WebSocket }, ["url", "readyState", "protocol", "bufferedAmount"]);
defineInterface({ CloseEvent }, ["type", "code", "reason", "wasClean"]);
