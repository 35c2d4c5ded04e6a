// https://dom.spec.whatwg.org/#aborting-ongoing-activities
import { DOMException } from "../errors/dom_exception.ts";
import { startBackgroundTimer } from "../timers/timers.ts";
import {
  defineInterface,
  INTERNAL,
  isObject,
  PlatformObject,
  requireArguments,
  requireInternal,
  toSequence,
} from "../webidl.ts";
import { Event } from "./event.ts";
import {
  defineEventHandlers,
  dispatchTrusted,
  EventTarget,
  hasListeners,
  observeListeners,
  setFollowSignal,
} from "./event_target.ts";

let signalAbort: (signal: AbortSignal, reason: unknown) => void;

/** Runs `algorithm` when the signal aborts. Returns a function that undoes this, or nothing if it has aborted. */
export let followSignal: (signal: unknown, algorithm: () => void) => (() => void) | undefined;

function reasonOr(reason: unknown): unknown {
  return reason === undefined ? new DOMException("This operation was aborted", "AbortError") : reason;
}

/** The signals that follow one, oldest first. A long-lived signal keeps only those alive that something waits for. */
class Dependents {
  #all: WeakRef<AbortSignal>[] = [];
  #sweepAt = 16;
  readonly #kept = new Set<AbortSignal>();

  add(signal: AbortSignal): void {
    if (this.#all.push(new WeakRef(signal)) < this.#sweepAt) return;
    this.#all = this.#all.filter((reference) => reference.deref());
    this.#sweepAt = 16 + 2 * this.#all.length;
  }

  keep(signal: AbortSignal, keeps: boolean): void {
    this.#kept[keeps ? "add" : "delete"](signal);
  }

  list(): AbortSignal[] {
    return this.#all.flatMap((reference) => reference.deref() ?? []);
  }
}

export class AbortSignal extends EventTarget {
  /** Undefined until it aborts. */
  #reason: unknown;
  readonly #algorithms = new Set<() => void>();
  /** For a signal made by `any`: the signals that it follows, none of which follows another. */
  #sources: Set<AbortSignal> | undefined;
  #dependents: Dependents | undefined;
  /** For a signal made by `timeout`: its timer keeps the loop alive only while somebody listens for the abort. */
  #timeout: { awaitedBy: Set<AbortSignal>; setHolds(holds: boolean): void } | undefined;

  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
  }

  static abort(reason: unknown = undefined): AbortSignal {
    const signal = new AbortSignal(INTERNAL);
    signal.#reason = reasonOr(reason);
    return signal;
  }

  static timeout(milliseconds: unknown): AbortSignal {
    requireArguments(arguments.length, 1, "AbortSignal.timeout");
    const delay = Math.trunc(+(milliseconds as number));
    if (!(delay >= 0 && delay <= Number.MAX_SAFE_INTEGER)) throw new TypeError("The timeout must be zero or more");
    const signal = new AbortSignal(INTERNAL);
    const timeOut = () => signalAbort(signal, new DOMException("The operation timed out", "TimeoutError"));
    signal.#timeout = { awaitedBy: new Set(), setHolds: startBackgroundTimer(timeOut, delay) };
    observeListeners(signal, AbortSignal.#updateSources);
    return signal;
  }

  static any(signals: unknown): AbortSignal {
    const given = toSequence(signals, "The signals").map((signal) => AbortSignal.#check(signal));
    const result = new AbortSignal(INTERNAL);
    result.#reason = given.find((signal) => signal.aborted)?.reason;
    if (result.aborted) return result;
    result.#sources = new Set(given.flatMap((signal) => [...(signal.#sources ?? [signal])]));
    for (const source of result.#sources) {
      source.#dependents ??= new Dependents();
      source.#dependents.add(result);
    }
    observeListeners(result, AbortSignal.#updateSources);
    return result;
  }

  /** Tells its sources whether anything waits for this signal: https://dom.spec.whatwg.org/#abort-signal-garbage-collection */
  static #updateSources(signal: AbortSignal): void {
    const isPending = signal.#reason === undefined;
    const isListenedTo = isPending && hasListeners(signal, "abort");
    for (const source of signal.#sources ?? [signal]) {
      source.#dependents?.keep(signal, isListenedTo || (isPending && signal.#algorithms.size > 0));
      const timeout = source.#timeout;
      timeout?.awaitedBy[isListenedTo ? "add" : "delete"](signal);
      timeout?.setHolds(timeout.awaitedBy.size > 0);
    }
  }

  static #check(value: unknown): AbortSignal {
    if (!isObject(value) || !(#algorithms in value)) throw new TypeError("Expected an AbortSignal");
    return value;
  }

  get aborted(): boolean {
    return this.#reason !== undefined;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.#reason !== undefined) throw this.#reason;
  }

  static {
    signalAbort = (signal, reason) => {
      if (signal.#reason !== undefined) return;
      const aborting = [signal, ...(signal.#dependents?.list() ?? [])].filter((each) => each.#reason === undefined);
      signal.#dependents = undefined;
      for (const each of aborting) {
        each.#reason = reason;
        AbortSignal.#updateSources(each);
      }
      for (const each of aborting) {
        for (const algorithm of each.#algorithms) algorithm();
        each.#algorithms.clear();
        dispatchTrusted(each, new Event("abort"));
      }
    };
    followSignal = (value, algorithm) => {
      const signal = AbortSignal.#check(value);
      if (signal.#reason !== undefined) return undefined;
      signal.#algorithms.add(algorithm);
      AbortSignal.#updateSources(signal);
      return () => {
        signal.#algorithms.delete(algorithm);
        AbortSignal.#updateSources(signal);
      };
    };
  }
}

export class AbortController extends PlatformObject {
  readonly #signal = new AbortSignal(INTERNAL);

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason: unknown = undefined): void {
    signalAbort(this.#signal, reasonOr(reason));
  }
}

setFollowSignal(followSignal);
defineEventHandlers(AbortSignal.prototype, "abort");
defineInterface({ AbortSignal }, ["aborted"]);
defineInterface({ AbortController }, ["signal"]);
