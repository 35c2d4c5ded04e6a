// https://nodejs.org/api/events.html: the npm package's class, and the functions that Node.js has added since.
import { EventEmitter } from "events";
import type { AbortSignal } from "../events/abort.ts";
import { native } from "../native.ts";
import { queueMicrotask } from "../timers/timers.ts";
import { tracing } from "../trace/trace.ts";
import { abortError, invalidArgType, restoreNames } from "./node.bundle.ts";

type Listener = (...args: never[]) => void;
type Name = string | symbol;

interface Target {
  addEventListener(name: Name, listener: Listener): void;
  removeEventListener(name: Name, listener: Listener): void;
}

interface Options {
  signal?: AbortSignal;
  /** Events that end the iteration. */
  close?: Name[];
}

if (tracing) {
  const { emit, listeners } = EventEmitter.prototype;
  EventEmitter.prototype.emit = function (this: EventEmitter, name: Name, ...args: unknown[]) {
    for (const listener of listeners.call(this, name)) native.traceCallback(listener);
    return emit.call(this, name, ...args);
  };
}

/** Returns the function that stops listening. */
function listen(source: EventEmitter | Target, name: Name, listener: Listener): () => void {
  if ("on" in source) {
    source.on(name, listener);
    return () => source.removeListener(name, listener);
  }
  if (!source.addEventListener) throw invalidArgType("emitter", "an instance of EventEmitter or EventTarget", source);
  source.addEventListener(name, listener);
  return () => source.removeEventListener(name, listener);
}

/** Listens for an event, and for the errors and the abort that end the wait for it. */
function watch(source: EventEmitter | Target, name: Name, { signal }: Options, take: Listener, fail: Listener) {
  if (signal?.aborted) throw abortError(signal);
  const stops = [listen(source, name, take)];
  if (name !== "error" && "on" in source) stops.push(listen(source, "error", fail));
  if (signal) stops.push(listen(signal as Target, "abort", () => fail(abortError(signal) as never)));
  return stops;
}

function stopAll(stops: (() => void)[]): void {
  for (const stop of stops) stop();
}

export function once(source: EventEmitter | Target, name: Name, options: Options = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const take = (...args: unknown[]) => {
      stopAll(stops);
      resolve(args);
    };
    const stops = watch(source, name, options, take, (error: unknown) => {
      stopAll(stops);
      reject(error);
    });
  });
}

/** The events in order, as a chain of promises. Undefined is its end. */
type Link = { args: unknown[]; next: Promise<Link> } | undefined;

export function on(source: EventEmitter | Target, name: Name, options: Options = {}): AsyncIterableIterator<unknown[]> {
  let tail = Promise.withResolvers<Link>();
  let head = tail.promise;
  const take = (...args: unknown[]) => {
    const { resolve } = tail;
    tail = Promise.withResolvers();
    resolve({ args, next: tail.promise });
  };
  const end = () => {
    stopAll(stops);
    tail.resolve(undefined);
  };
  const stops = watch(source, name, options, take, (error: unknown) => {
    tail.promise.catch(() => {});
    tail.reject(error);
    end();
  });
  for (const closing of options.close ?? []) stops.push(listen(source, closing, end));
  return {
    async next() {
      const current = head;
      head = current.then((link) => link?.next, end as () => undefined);
      head.catch(() => {});
      const link = await current;
      return link ? { value: link.args, done: false } : { value: undefined, done: true };
    },
    async return() {
      end();
      return { value: undefined, done: true };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

function addAbortListener(signal: AbortSignal, listener: () => void): Disposable {
  if (signal.aborted) queueMicrotask(listener);
  return { [Symbol.dispose]: listen(signal as Target, "abort", listener) };
}

/** An `EventTarget` has no limit to set. */
function setMaxListeners(count: number, ...emitters: Partial<EventEmitter>[]): void {
  if (emitters.length === 0) EventEmitter.defaultMaxListeners = count;
  for (const emitter of emitters) emitter.setMaxListeners?.(count);
}

restoreNames({ EventEmitter });
Object.assign(EventEmitter, {
  addAbortListener,
  getEventListeners: (emitter: EventEmitter, name: Name) => emitter.listeners(name),
  getMaxListeners: (emitter: Partial<EventEmitter>) => emitter.getMaxListeners?.() ?? 0,
  on,
  once,
  setMaxListeners,
});

export { EventEmitter };
export default EventEmitter;
