// https://nodejs.org/api/timers.html#timers-promises-api
import type { AbortSignal } from "../events/abort.ts";
import { native } from "../native.ts";
import {
  clearImmediate,
  clearTimeout,
  startBackgroundTimer,
  setImmediate as startImmediate,
  startTimer,
} from "../timers/timers.ts";
import { abortError, validateObject } from "./node.bundle.ts";

interface Options {
  signal?: AbortSignal;
  /** Whether the timer keeps the loop alive. */
  ref?: boolean;
}

/** `start` returns the function that cancels it. */
function wait<T>(start: (done: () => void) => () => void, value: T, options: Options): Promise<T> {
  return new Promise((resolve, reject) => {
    validateObject(options, "options");
    const { signal } = options;
    if (signal?.aborted) throw abortError(signal);
    const abort = () => {
      cancel();
      reject(abortError(signal as AbortSignal));
    };
    signal?.addEventListener("abort", abort, { once: true });
    const cancel = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
  });
}

export function setTimeout<T>(delay?: number, value?: T, options: Options = {}): Promise<T | undefined> {
  const delayMs = Math.ceil(delay as number) || 0;
  const start = (done: () => void) => {
    if (options.ref !== false) return clearTimeout.bind(undefined, startTimer(done, delayMs));
    // It holds nothing up, so it need not be cancelled.
    startBackgroundTimer(done, delayMs);
    return () => {};
  };
  return wait(start, value, options);
}

export function setImmediate<T>(value?: T, options: Options = {}): Promise<T | undefined> {
  return wait((done) => clearImmediate.bind(undefined, startImmediate(done)), value, options);
}

export async function* setInterval<T>(delay = 1, value?: T, options: Options = {}): AsyncGenerator<T | undefined> {
  for (let due = native.now() + Number(delay); ; due += Number(delay)) {
    yield await setTimeout(due - native.now(), value, options);
  }
}

export const scheduler = {
  wait: (delay: number, options?: Options) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
};
