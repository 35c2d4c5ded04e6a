// Tells the recorder of recorder.h which of the script's functions a task is for. Callers check `tracing` first.
import { native } from "../native.ts";

declare module "../native.ts" {
  interface Native {
    /** Names the running task after the callback, or else after `origin`, which is from `traceCaller`. */
    traceCallback(callback: unknown, origin?: string): void;
    traceCaller(): string;
    traceStamp(): number;
    /** The running task handles a message that this context posted at `stamp`. */
    traceCause(stamp: number): void;
  }
}

type Callback = (...args: never[]) => unknown;

const { apply } = Reflect;

export let tracing = false;

export function startTracing(): void {
  tracing = true;
}

/** For a callback that gets a task of its own. */
export function traced<T extends Callback>(callback: T): T {
  const origin = native.traceCaller();
  return function (this: unknown, ...args: never[]) {
    native.traceCallback(callback, origin);
    return apply(callback, this, args);
  } as T;
}

/** For a task that delivers a message which never goes through a port. */
export function tracedAsMessage(deliver: () => void): () => void {
  const stamp = native.traceStamp();
  return () => {
    native.traceCause(stamp);
    deliver();
  };
}
