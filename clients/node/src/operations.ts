// How each operation of the addon becomes a promise or a blocking call.
import { SandboxError } from "./errors.ts";
import { type Done, type Handle, native } from "./native.ts";

export type Stop = Handle<"stop"> | undefined;
export type Begin<T> = (done: Done<T>, stop: Stop) => T | SandboxError;

/** One listener for each signal, however many operations share it. */
const stops = new WeakMap<AbortSignal, Stop>();

function stopFor(signal: AbortSignal | undefined): Stop {
  if (signal === undefined || stops.has(signal)) return signal && stops.get(signal);
  const stop = native.createStop();
  stops.set(signal, stop);
  if (signal.aborted) native.requestStop(stop);
  else signal.addEventListener("abort", () => native.requestStop(stop), { once: true });
  return stop;
}

function explained(error: SandboxError, signal: AbortSignal | undefined): SandboxError {
  if (signal?.aborted && error.reason === "terminated") error.cause = signal.reason;
  return error;
}

export function performSync<T>(begin: Begin<T>, signal?: AbortSignal): T {
  const result = begin(undefined, stopFor(signal));
  if (result instanceof SandboxError) throw explained(result, signal);
  return result;
}

/** `finish` runs as soon as the result has come. */
export function perform<T, R = T>(
  begin: Begin<T>,
  signal?: AbortSignal,
  finish: (result: T) => R | Promise<R> = (result) => result as unknown as R,
): Promise<R> {
  return new Promise((resolve, reject) => {
    const done: Done<T> = (result) => {
      if (result instanceof SandboxError) reject(explained(result, signal));
      else resolve(finish(result));
    };
    begin(done, stopFor(signal));
  });
}
