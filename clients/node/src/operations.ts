// How each operation of the addon becomes a promise or a blocking call.
import { SandboxError } from "./errors.ts";
import "./failures.ts";
import { type Done, type Handle, native } from "./native.ts";

export type Stop = Handle<"stop"> | undefined;
export type Begin<T> = (done: Done<T>, stop: Stop) => T | SandboxError;

/** Passes a signal on to the addon. It listens once, however many operations share it, and only while there are any. */
class Watch {
  static readonly #all = new WeakMap<AbortSignal, Watch>();
  readonly stop = native.createStop();
  readonly #signal: AbortSignal;
  readonly #onAbort = () => native.requestStop(this.stop);
  #operations = 0;

  private constructor(signal: AbortSignal) {
    this.#signal = signal;
    Watch.#all.set(signal, this);
  }

  static begin(signal: AbortSignal): Watch {
    const watch = Watch.#all.get(signal) ?? new Watch(signal);
    if (watch.#operations++ === 0) signal.addEventListener("abort", watch.#onAbort);
    if (signal.aborted) watch.#onAbort();
    return watch;
  }

  end(result: unknown): void {
    const signal = this.#signal;
    if (--this.#operations === 0) signal.removeEventListener("abort", this.#onAbort);
    if (signal.aborted && result instanceof SandboxError && result.reason === "terminated")
      result.cause = signal.reason;
  }
}

export function performSync<T>(begin: Begin<T>, signal?: AbortSignal): T {
  const watch = signal && Watch.begin(signal);
  let result: T | SandboxError | undefined;
  try {
    result = begin(undefined, watch?.stop);
  } finally {
    watch?.end(result);
  }
  if (result instanceof SandboxError) throw result;
  return result;
}

/** `finish` runs as soon as the result has come. */
export function perform<T, R = T>(
  begin: Begin<T>,
  signal?: AbortSignal,
  finish: (result: T) => R | Promise<R> = (result) => result as unknown as R,
): Promise<R> {
  return new Promise((resolve, reject) => {
    const watch = signal && Watch.begin(signal);
    const done: Done<T> = (result) => {
      if (result instanceof SandboxError) reject(result);
      else resolve(finish(result));
      watch?.end(result);
    };
    try {
      begin(done, watch?.stop);
    } catch (error) {
      reject(error);
      watch?.end(error);
    }
  });
}
