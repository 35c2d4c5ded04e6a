// https://nodejs.org/api/timers.html#timers-promises-api
import type { AbortSignal } from "../events/abort.ts";
import { clearImmediate, clearTimeout, setImmediate as startImmediate, startTimer } from "../timers/timers.ts";
import { abortError, validateObject } from "./node.bundle.ts";

interface Options {
  signal?: AbortSignal;
}

/** `start` returns the id that `cancel` takes. */
function wait<T>(
  start: (done: () => void) => number,
  cancel: (id: number) => void,
  value: T,
  options: Options,
): Promise<T> {
  return new Promise((resolve, reject) => {
    validateObject(options, "options");
    const { signal } = options;
    if (signal?.aborted) throw abortError(signal);
    const abort = () => {
      cancel(id);
      reject(abortError(signal as AbortSignal));
    };
    signal?.addEventListener("abort", abort, { once: true });
    const id = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
  });
}

export function setTimeout<T>(delay?: number, value?: T, options: Options = {}): Promise<T | undefined> {
  return wait((done) => startTimer(done, Number(delay) || 0), clearTimeout, value, options);
}

export function setImmediate<T>(value?: T, options: Options = {}): Promise<T | undefined> {
  return wait(startImmediate, clearImmediate, value, options);
}

export async function* setInterval<T>(delay?: number, value?: T, options: Options = {}): AsyncGenerator<T | undefined> {
  let due = 0;
  let wake = () => {};
  const tick = () => {
    due++;
    wake();
  };
  const id = startTimer(tick, Number(delay) || 0, [], true);
  const nextTick = (done: () => void) => {
    wake = done;
    return id;
  };
  try {
    for (; ; due--) {
      if (due === 0 || options.signal?.aborted) await wait(nextTick, clearTimeout, undefined, options);
      yield value;
    }
  } finally {
    clearTimeout(id);
  }
}

export const scheduler = {
  wait: (delay: number, options?: Options) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
};
