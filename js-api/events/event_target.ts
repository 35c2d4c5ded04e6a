// https://dom.spec.whatwg.org/#interface-eventtarget, for targets that have no parent.

import { embedding } from "../embedding/embedding.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { native } from "../native.ts";
import { tracing } from "../trace/trace.ts";
import {
  type Dictionary,
  defineInterface,
  isObject,
  PlatformObject,
  requireArguments,
  toDomString,
} from "../webidl.ts";
import { type Event, eventInternals, Flag } from "./event.ts";
import { ErrorEvent } from "./events.ts";
import { type Listener, Listeners } from "./listeners.ts";

/** How a listener follows its `signal`, from abort.ts. Returns a function that undoes it, or nothing if it has aborted. */
type FollowSignal = (signal: unknown, onAbort: () => void) => (() => void) | undefined;

const { isEvent, typeOf, flagsOf, change, setTarget } = eventInternals;
const { apply } = Reflect;

const globalListeners = new Listeners(globalThis);
let listenersOf: (target: unknown) => Listeners;
/** In a sandbox, the call of its host's that made the target, and otherwise zero. */
export let creatingCallOf: (target: object) => number;
let followSignal: FollowSignal;

export function setFollowSignal(follow: FollowSignal): void {
  followSignal = follow;
}

export class EventTarget extends PlatformObject {
  #listeners: Listeners | undefined;
  readonly #call = embedding.currentCall();

  // Without this, the class would pass its arguments on through a spread.
  // biome-ignore lint/complexity/noUselessConstructor: see above
  constructor() {
    super();
  }

  addEventListener(type: unknown, callback: unknown, options: unknown = undefined): void {
    const listeners = listenersOf(this);
    requireArguments(arguments.length, 2, "addEventListener");
    const name = toDomString(type);
    if (callback != null && !isObject(callback)) throw new TypeError("A listener must be a function or an object");
    const { capture, once, passive, signal } = isObject(options)
      ? (options as Dictionary)
      : ({ capture: options } as Dictionary);
    const listener: Listener = {
      callback: callback as object,
      call: embedding.currentCall(),
      capture: !!capture,
      once: !!once,
      passive: !!passive,
      isHandler: false,
      removed: false,
      onRemoved: undefined,
    };
    if (signal !== undefined) {
      listener.onRemoved = followSignal(signal, () => listeners.remove(name, listener));
      if (!listener.onRemoved) return;
    }
    if (callback == null || listeners.find(name, callback, listener.capture)) listener.onRemoved?.();
    else listeners.add(name, listener);
  }

  removeEventListener(type: unknown, callback: unknown, options: unknown = undefined): void {
    const listeners = listenersOf(this);
    requireArguments(arguments.length, 2, "removeEventListener");
    const name = toDomString(type);
    const listener = listeners.find(name, callback, !!(isObject(options) ? (options as Dictionary).capture : options));
    if (listener) listeners.remove(name, listener);
  }

  dispatchEvent(event: unknown): boolean {
    const listeners = listenersOf(this);
    if (!isObject(event) || !isEvent(event)) throw new TypeError("dispatchEvent takes an Event");
    if (flagsOf(event) & Flag.Dispatching) {
      throw new DOMException("The event is already being dispatched", "InvalidStateError");
    }
    change(event, 0, Flag.Trusted);
    return dispatch(listeners, event, false);
  }

  static {
    creatingCallOf = (target) => (#call in target ? target.#call : 0);
    listenersOf = (target) => {
      if (target === undefined || target === null || target === globalThis) return globalListeners;
      const owner = target as EventTarget;
      owner.#listeners ??= new Listeners(owner);
      return owner.#listeners;
    };
  }
}

defineInterface({ EventTarget });

/** https://html.spec.whatwg.org/multipage/webappapis.html#the-event-handler-processing-algorithm */
function callHandler(handler: object, target: object, event: Event): void {
  if (typeof handler !== "function") return;
  if (target === globalThis && typeOf(event) === "error" && event instanceof ErrorEvent) {
    const { message, filename, lineno, colno, error } = event;
    if (apply(handler, target, [message, filename, lineno, colno, error]) === true) event.preventDefault();
  } else if (apply(handler, target, [event]) === false) {
    event.preventDefault();
  }
}

function callListener({ callback, isHandler }: Listener, target: object, event: Event): void {
  if (tracing) native.traceCallback(callback);
  if (isHandler) callHandler(callback, target, event);
  else if (typeof callback === "function") apply(callback, target, [event]);
  else (callback as { handleEvent(event: Event): void }).handleEvent(event);
}

function callAndReport(listener: Listener, target: object, event: Event): void {
  native.runForCall(listener.call, () => callListener(listener, target, event));
}

/** https://dom.spec.whatwg.org/#concept-event-listener-invoke */
function invoke(listeners: Listeners, event: Event, capture: boolean, endsTask: boolean): void {
  const type = typeOf(event);
  const list = listeners.of(type, capture);
  if (flagsOf(event) & Flag.Stopped) return;
  for (let i = 0, { length } = list; i < length && !(flagsOf(event) & Flag.StoppedImmediately); i++) {
    const listener = list[i] as Listener;
    if (listener.removed) continue;
    if (listener.once) listeners.remove(type, listener);
    change(event, listener.passive ? Flag.InPassiveListener : 0, Flag.InPassiveListener);
    // With nothing left to do, an exception can simply end the task, which reports it just the same.
    if (endsTask && i === length - 1 && !listener.call) callListener(listener, listeners.target, event);
    else callAndReport(listener, listeners.target, event);
  }
}

function dispatch(listeners: Listeners, event: Event, endsTask: boolean): boolean {
  setTarget(event, listeners.target);
  change(event, Flag.Dispatching, 0);
  try {
    if (listeners.mayCapture) invoke(listeners, event, true, false);
    invoke(listeners, event, false, endsTask);
  } finally {
    change(event, 0, Flag.Dispatching | Flag.Stopped | Flag.StoppedImmediately | Flag.InPassiveListener);
  }
  return (flagsOf(event) & Flag.Canceled) === 0;
}

/** Fires one of the runtime's own events. `endsTask` promises that the caller has nothing more to do. */
export function dispatchTrusted(target: object, event: Event, endsTask = false): boolean {
  change(event, Flag.Trusted, 0);
  return dispatch(listenersOf(target), event, endsTask);
}

export function hasListeners(target: object, type: string): boolean {
  return listenersOf(target).has(type);
}

export function observeListeners<T extends object>(
  target: T,
  observer: (target: T, type: string, isHandler: boolean) => void,
): void {
  listenersOf(target).observer = observer;
}

/** Defines attributes such as `onmessage`: https://html.spec.whatwg.org/multipage/webappapis.html#event-handlers */
export function defineEventHandlers(object: object, ...types: string[]): void {
  for (const type of types) {
    Object.defineProperty(object, `on${type}`, {
      enumerable: true,
      configurable: true,
      get() {
        return listenersOf(this).handler(type)?.callback ?? null;
      },
      set(callback: unknown) {
        const listeners = listenersOf(this);
        const handler = listeners.handler(type);
        if (!isObject(callback)) {
          if (handler) listeners.remove(type, handler);
        } else if (handler) {
          handler.callback = callback;
          handler.call = embedding.currentCall();
        } else {
          listeners.add(type, {
            callback,
            call: embedding.currentCall(),
            capture: false,
            once: false,
            passive: false,
            isHandler: true,
            removed: false,
            onRemoved: undefined,
          });
        }
      },
    });
  }
}
