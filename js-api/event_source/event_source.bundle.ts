// https://html.spec.whatwg.org/multipage/server-sent-events.html#the-eventsource-interface
import { encodeUtf8 } from "../encoding/utf8.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { AbortController } from "../events/abort.ts";
import { Event } from "../events/event.ts";
import { defineEventHandlers, dispatchTrusted, EventTarget } from "../events/event_target.ts";
import { ErrorEvent } from "../events/events.ts";
import { extractMimeType, fetch, isHttp, type Response } from "../fetch/fetch.bundle.ts";
import { job } from "../global/job.ts";
import { isFieldText } from "../http/syntax.bundle.ts";
import { fireFromNetwork } from "../messaging/message_event.ts";
import { native } from "../native.ts";
import { clearTimeout, setImmediate, startTimer } from "../timers/timers.ts";
import { URL } from "../url/url.ts";
import { defineConstants, defineInterface, requireArguments, toDictionary, toUsvString } from "../webidl.ts";
import { EventParser, type StreamState } from "./parser.ts";

const [CONNECTING, OPEN, CLOSED] = [0, 1, 2];
const LONGEST_DELAY_MS = 2 ** 31 - 1;

const nextTask = () => new Promise((resolve) => setImmediate(resolve));

export class EventSource extends EventTarget {
  readonly #url: URL;
  readonly #withCredentials: boolean;
  readonly #state: StreamState = { lastEventId: "", retryMs: 3000 };
  readonly #aborter = new AbortController();
  #readyState = CONNECTING;
  #timer = 0;

  constructor(url: unknown, init: unknown = undefined) {
    requireArguments(arguments.length, 1, "EventSource");
    super();
    const text = toUsvString(url);
    this.#withCredentials = !!toDictionary(init, "An EventSource's options").withCredentials;
    const parsed = URL.parse(text, job.url || undefined);
    if (!parsed) throw new DOMException(`"${text}" is not a valid URL`, "SyntaxError");
    this.#url = parsed;
    this.#connect();
  }

  async #connect(): Promise<void> {
    const id = native.latin1ToString(encodeUtf8(this.#state.lastEventId));
    const headers = { accept: "text/event-stream", ...(id !== "" && isFieldText(id) && { "last-event-id": id }) };
    let error: unknown = new Error("the server ended the stream");
    let isFinal = false;
    try {
      const response = await fetch(this.#url.href, { headers, cache: "no-store", signal: this.#aborter.signal });
      const type = extractMimeType(response.headers.get("content-type") ?? undefined)?.essence;
      isFinal = response.status !== 200 || type !== "text/event-stream";
      if (isFinal) error = new Error(`the server answered with status ${response.status} and the type ${type}`);
      else await this.#read(response);
    } catch (failure) {
      error = failure;
      // Trying again would be futile.
      isFinal = !(failure instanceof TypeError) || !isHttp(this.#url) || this.#url.username + this.#url.password !== "";
    }
    await nextTask();
    if (this.#readyState === CLOSED) return;
    if (isFinal) this.close();
    else this.#reconnectLater();
    const { message, cause } = error as Error;
    const why = cause instanceof Error ? `${message}: ${cause.message}` : message;
    dispatchTrusted(this, new ErrorEvent("error", { error, message: why }));
  }

  #reconnectLater(): void {
    this.#readyState = CONNECTING;
    this.#timer = startTimer(() => this.#connect(), Math.min(this.#state.retryMs, LONGEST_DELAY_MS));
  }

  /** Each event is a task of its own, and nothing more is read until they have run. */
  async #read(response: Response): Promise<void> {
    const { origin } = new URL(response.url);
    const parser = new EventParser(this.#state);
    await nextTask();
    if (this.#readyState === CLOSED) return;
    this.#readyState = OPEN;
    dispatchTrusted(this, new Event("open"));
    const { body } = response as unknown as { body: AsyncIterable<Uint8Array> | null };
    for await (const chunk of body ?? []) {
      for (const { type, data, id } of parser.feed(chunk)) {
        setImmediate(() => this.#readyState === CLOSED || fireFromNetwork(this, type, data, origin, id));
      }
      await nextTask();
    }
  }

  get url(): string {
    return this.#url.href;
  }

  get withCredentials(): boolean {
    return this.#withCredentials;
  }

  get readyState(): number {
    return this.#readyState;
  }

  close(): void {
    this.#readyState = CLOSED;
    clearTimeout(this.#timer);
    this.#aborter.abort();
  }
}

defineEventHandlers(EventSource.prototype, "open", "message", "error");
defineConstants(EventSource, { CONNECTING, OPEN, CLOSED });
defineInterface({ EventSource }, ["url", "readyState"]);
