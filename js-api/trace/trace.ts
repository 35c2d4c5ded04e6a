// Tells the recorder of recorder.h what is queued and what runs. Callers check `tracing` first.
import type { Phase } from "../../ipc/debugging/trace.capnp.ts";
import { native } from "../native.ts";

/** Stands for a callback's stay in a queue. Zero is none. */
export type Wait = number;

declare module "../native.ts" {
  interface Native {
    traceQueue(phase: Phase, callback?: unknown, delayMs?: number, repeats?: boolean): Wait;
    /** For I/O that has turned out to be a wait. The arguments are from `traceCaller` and `traceStamp`. */
    traceQueuedEarlier(caller: number, stamp: number): Wait;
    traceDrop(wait: Wait): void;
    /** See `Recorder::beginAnew`. */
    traceTask(phase: Phase): boolean;
    traceEnter(phase: Phase, wait: Wait): void;
    traceLeave(): void;
    traceRun(wait: Wait): void;
    /** Names the running callback after this function, unless it has a name. */
    traceCallback(callback: unknown): void;
    traceThen(promise: unknown, onFulfilled: unknown, onRejected: unknown): void;
    traceCaller(): number;
    traceStamp(): number;
    /** The running task handles a message that this context posted at `stamp`. */
    traceReceipt(stamp: number): void;
    traceSource(name: string, text: string): void;
  }
}

type Callback = (...args: never[]) => unknown;

const { apply } = Reflect;
const { defineProperty } = Object;

export let tracing = false;

export function startTracing(): void {
  tracing = true;
  // V8 tells nobody which functions a promise will call.
  const original = Promise.prototype.then;
  const { then } = {
    // biome-ignore lint/suspicious/noThenProperty: it is the promises' own
    then(onFulfilled: unknown, onRejected: unknown): unknown {
      native.traceThen(this, onFulfilled, onRejected);
      return apply(original, this, [onFulfilled, onRejected]);
    },
  };
  defineProperty(Promise.prototype, "then", { value: then });
}

/** For a callback that gets a task of its own. */
export function tracedTask<T extends Callback>(phase: Phase, callback: T, delayMs = 0, repeats = false): T {
  const wait = native.traceQueue(phase, callback, delayMs, repeats);
  function task(this: unknown, ...args: never[]) {
    native.traceRun(wait);
    return apply(callback, this, args);
  }
  return defineProperty(task, "wait", { value: wait }) as Callback as T;
}

/** For what `tracedTask` gave, if it will not be called any more. */
export function traceClearing(task: Callback | undefined): void {
  if (task) native.traceDrop((task as Callback & { wait: Wait }).wait);
}

export function tracedStep<T extends Callback>(phase: Phase.Tick | Phase.Microtask, callback: T): T {
  const wait = native.traceQueue(phase, callback);
  // Without a `finally`, which would move the place of what is thrown. The next step or the task's end ends it then.
  return ((...args: never[]) => {
    native.traceEnter(phase, wait);
    apply(callback, undefined, args);
    native.traceLeave();
  }) as Callback as T;
}

/** For a task that delivers a message which never goes through a port. */
export function tracedAsMessage(): () => void {
  const stamp = native.traceStamp();
  return () => native.traceReceipt(stamp);
}
