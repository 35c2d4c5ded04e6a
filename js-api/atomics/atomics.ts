// SharedArrayBuffer and the waiting half of Atomics, made to work between processes.
// Memory that cannot leave its context, such as a growable buffer's, is left to V8.
import { native, type WaitableArray } from "../native.ts";
import { WaitResult } from "../natives.capnp.ts";
import { clearTimeout, startTimer } from "../timers/timers.ts";
import { defineHidden, isObject } from "../webidl.ts";

type Result = "ok" | "not-equal" | "timed-out";
type AsyncResult = { async: false; value: Result } | { async: true; value: Promise<Result> };
type Original = (...args: unknown[]) => never;

const RESULTS = {
  [WaitResult.Ok]: "ok",
  [WaitResult.NotEqual]: "not-equal",
  [WaitResult.TimedOut]: "timed-out",
} as const;
const kindOf = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Int32Array.prototype), Symbol.toStringTag)?.get;

const waiters = new Map<number, (result: Result) => void>();
let lastTicket = 0;

export function wakeWaiter(ticket: number): void {
  waiters.get(ticket)?.("ok");
}

function isWaitable(array: unknown): array is WaitableArray {
  const kind = kindOf?.call(array);
  return (kind === "Int32Array" || kind === "BigInt64Array") && native.isShareable(array as WaitableArray);
}

function toInteger(value: unknown): number {
  return Math.trunc(+(value as number)) || 0;
}

function toElement(array: WaitableArray, value: unknown): number | bigint {
  return kindOf?.call(array) === "Int32Array" ? (value as number) | 0 : BigInt.asIntN(64, value as bigint);
}

function toTimeout(value: unknown): number {
  const ms = +(value as number);
  return Number.isNaN(ms) ? Number.POSITIVE_INFINITY : Math.max(ms, 0);
}

function replaceAtomics(): void {
  const original = { ...Object.getOwnPropertyDescriptors(Atomics) };
  const [v8Wait, v8WaitAsync, v8Notify] = [original.wait, original.waitAsync, original.notify].map(
    ({ value }) => value as unknown as Original,
  ) as [Original, Original, Original];
  const load = Atomics.load as (array: WaitableArray, index: number) => number | bigint;

  function toIndex(array: WaitableArray, value: unknown): number {
    const index = toInteger(value);
    // Throws if it is out of range.
    load(array, index);
    return index;
  }

  function park(array: WaitableArray, index: number, value: number | bigint, timeoutMs: number): AsyncResult {
    const ticket = ++lastTicket;
    native.park(array, index, ticket);
    // A notify may have gone by just before we were on the list.
    if (load(array, index) !== value && native.unpark(ticket)) return { async: false, value: "not-equal" };
    const { promise, resolve } = Promise.withResolvers<Result>();
    const settle = (result: Result): void => {
      waiters.delete(ticket);
      clearTimeout(timer);
      resolve(result);
    };
    const timeOut = () => native.unpark(ticket) && settle("timed-out");
    const timer = Number.isFinite(timeoutMs) ? startTimer(timeOut, Math.ceil(timeoutMs)) : 0;
    waiters.set(ticket, settle);
    return { async: true, value: promise };
  }

  const replacements = {
    wait(array: unknown, index: unknown, value: unknown, timeout: unknown): Result {
      if (!isWaitable(array)) return v8Wait(array, index, value, timeout);
      return RESULTS[native.wait(array, toIndex(array, index), toElement(array, value), toTimeout(timeout))];
    },

    waitAsync(array: unknown, index: unknown, value: unknown, timeout: unknown): AsyncResult {
      if (!isWaitable(array)) return keepAliveUntilTimeout(v8WaitAsync(array, index, value, timeout), timeout);
      const at = toIndex(array, index);
      const expected = toElement(array, value);
      const timeoutMs = toTimeout(timeout);
      if (timeoutMs > 0 && load(array, at) === expected) native.watchBriefly(array, at, expected);
      if (load(array, at) !== expected) return { async: false, value: "not-equal" };
      return timeoutMs === 0 ? { async: false, value: "timed-out" } : park(array, at, expected, timeoutMs);
    },

    notify(array: unknown, index: unknown, count: unknown): number {
      if (!isWaitable(array)) return v8Notify(array, index, count);
      const at = toIndex(array, index);
      return native.notify(array, at, count === undefined ? Number.POSITIVE_INFINITY : Math.max(toInteger(count), 0));
    },
  };
  for (const [name, method] of Object.entries(replacements)) defineHidden(Atomics, name, method);
}

/** V8's own timeouts do not keep the loop alive. */
function keepAliveUntilTimeout(result: AsyncResult, timeout: unknown): AsyncResult {
  if (result.async && Number.isFinite(timeout)) {
    const timer = startTimer(() => {}, Math.ceil(timeout as number) + 1);
    result.value.then(() => clearTimeout(timer));
  }
  return result;
}

/** V8's allocator cannot tell a shared buffer from a plain one, so shared ones are made here. */
function replaceSharedArrayBuffer(): void {
  const { prototype } = SharedArrayBuffer;
  const replacement = new Proxy(SharedArrayBuffer, {
    construct(original, args, newTarget): object {
      const [length, options] = args;
      if (isObject(options) && (options as { maxByteLength?: unknown }).maxByteLength !== undefined) {
        return Reflect.construct(original, args, newTarget);
      }
      const bytes = toInteger(length);
      if (bytes < 0) throw new RangeError("Invalid array buffer length");
      const buffer = native.createSharedBuffer(bytes);
      return newTarget === replacement ? buffer : Object.setPrototypeOf(buffer, newTarget.prototype);
    },
  });
  defineHidden(prototype, "constructor", replacement);
  defineHidden(globalThis, "SharedArrayBuffer", replacement);
}

/** V8 adds SharedArrayBuffer to a context only after it has left the snapshot. */
export function installSharedMemory(): void {
  replaceSharedArrayBuffer();
  replaceAtomics();
}
