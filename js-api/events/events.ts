// The events that carry something.
import { defineInterface, isObject, requireArguments, toDictionary, toDomString, toUsvString } from "../webidl.ts";
import { Event } from "./event.ts";

/** https://dom.spec.whatwg.org/#interface-customevent */
export class CustomEvent extends Event {
  #detail: unknown;

  constructor(type: unknown, init: unknown = undefined) {
    requireArguments(arguments.length, 1, "CustomEvent");
    super(type, init);
    this.#detail = toDictionary(init, "An event's options").detail ?? null;
  }

  get detail(): unknown {
    return this.#detail;
  }

  initCustomEvent(type: unknown, bubbles: unknown = false, cancelable: unknown = false, detail: unknown = null): void {
    requireArguments(arguments.length, 1, "initCustomEvent");
    if (this.eventPhase !== 0) return;
    this.initEvent(type, bubbles, cancelable);
    this.#detail = detail;
  }
}

/** https://html.spec.whatwg.org/multipage/webappapis.html#the-errorevent-interface */
export class ErrorEvent extends Event {
  readonly #message: string;
  readonly #filename: string;
  readonly #lineno: number;
  readonly #colno: number;
  readonly #error: unknown;

  constructor(type: unknown, init: unknown = undefined) {
    requireArguments(arguments.length, 1, "ErrorEvent");
    super(type, init);
    const { colno, error, filename = "", lineno, message = "" } = toDictionary(init, "An event's options");
    this.#colno = (colno as number) >>> 0;
    this.#error = error;
    this.#filename = toUsvString(filename);
    this.#lineno = (lineno as number) >>> 0;
    this.#message = toDomString(message);
  }

  get message(): string {
    return this.#message;
  }

  get filename(): string {
    return this.#filename;
  }

  get lineno(): number {
    return this.#lineno;
  }

  get colno(): number {
    return this.#colno;
  }

  get error(): unknown {
    return this.#error;
  }
}

/** https://html.spec.whatwg.org/multipage/webappapis.html#the-promiserejectionevent-interface */
export class PromiseRejectionEvent extends Event {
  readonly #promise: object;
  readonly #reason: unknown;

  constructor(type: unknown, init: unknown) {
    super(type, init);
    const { promise, reason } = toDictionary(init, "An event's options");
    if (!isObject(promise)) throw new TypeError("PromiseRejectionEvent needs a promise");
    this.#promise = promise;
    this.#reason = reason;
  }

  get promise(): object {
    return this.#promise;
  }

  get reason(): unknown {
    return this.#reason;
  }
}

defineInterface({ CustomEvent }, ["type", "detail"]);
defineInterface({ ErrorEvent }, ["type", "message", "filename", "lineno", "colno"]);
defineInterface({ PromiseRejectionEvent }, ["type", "reason"]);
