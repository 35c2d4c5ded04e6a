// `--trace`: what Node.js queues and runs, from its async hooks. Promises are followed as in the web kind.
import { Phase } from "../../ipc/debugging/trace.capnp.ts";
import { native } from "../native.ts";
import { startTracing as followPromises, type Wait } from "../trace/trace.ts";
import { afterLoading, binding, type Internal, internal, replace } from "./internals.ts";

/** A resource of the async hooks that is in a queue. */
interface Queued {
  phase: Phase;
  wait: Wait;
  repeats: boolean;
}

/** These call back once. */
const REQUEST = /^(FSREQ.*|.*(REQ|(REQ|CONNECT|WRITE|SHUTDOWN|QUERY)WRAP))$/;
/** These call back until they are closed. */
const SOCKET = /^(TCP|PIPE)(SERVER)?WRAP$/;

const { apply } = Reflect;
const queued = new WeakMap<object, Queued>();
/** The other resources of its C++, such as jobs of `crypto`, which may never call back. */
const unsure = new WeakMap<object, [caller: number, stamp: number]>();

function queue(resource: object, phase: Phase, callback?: unknown, delayMs = 0, repeats = false): void {
  queued.set(resource, { phase, wait: native.traceQueue(phase, callback, delayMs, repeats), repeats });
}

function drop(resource: object): void {
  native.traceDrop(queued.get(resource)?.wait ?? 0);
  queued.delete(resource);
}

/** For each callback that has begun and not returned: its resource, and whether it is a tick or a microtask. */
const running: [resource: object, isEntered: boolean][] = [];

/** The hooks tell late of what is cleared, and not at all of a timer that is refreshed. The lists of timers do. */
function followTimers(): void {
  const lists = internal("internal/linkedlist");
  replace(lists, "append", (append) => (list, timer) => {
    // An interval is put back as its callback returns.
    if (running[0]?.[0] !== timer || !queued.get(timer)?.repeats) {
      drop(timer);
      queue(timer, Phase.Timer, timer._onTimeout, list.msecs, Boolean(timer._repeat));
    }
    append(list, timer);
  });
  replace(lists, "remove", (remove) => (timer) => {
    if (timer._destroyed) drop(timer);
    remove(timer);
  });
  const { immediateQueue } = internal("internal/timers");
  replace(immediateQueue, "remove", (remove) => (immediate) => {
    drop(immediate);
    remove.call(immediateQueue, immediate);
  });
}

function followClosing(): void {
  let handle = binding("tcp_wrap").TCP.prototype;
  while (!Object.hasOwn(handle, "close")) handle = Object.getPrototypeOf(handle);
  replace(
    handle,
    "close",
    (close) =>
      function (callback) {
        if (queued.get(this)?.phase !== Phase.Close) {
          drop(this);
          if (typeof callback === "function") queue(this, Phase.Close);
        }
        return close.call(this, callback);
      },
  );
}

/** A callback of the loop goes by the script's listener that it comes to call. */
function followListeners(): void {
  const { prototype: emitter } = internal("events");
  const { listeners } = emitter;
  replace(
    emitter,
    "emit",
    (emit) =>
      function (...args) {
        for (const listener of listeners.call(this, args[0])) native.traceCallback(listener);
        return apply(emit, this, args);
      },
  );
  afterLoading("internal/event_target", ({ EventTarget, kEvents }) => {
    replace(
      EventTarget.prototype,
      Symbol.for("nodejs.internal.kHybridDispatch"),
      (dispatch) =>
        function (...args) {
          for (let entry = this[kEvents]?.get(args[1])?.next; entry; entry = entry.next) {
            native.traceCallback(entry.callback.handler ?? entry.callback);
          }
          return apply(dispatch, this, args);
        },
    );
  });
}

function followSources(): void {
  const { toPathIfFileURL } = internal("internal/url");
  replace(internal("internal/modules/helpers").loaderMethods, "readFileSync", (read) => (location, encoding) => {
    const contents = read(location, encoding);
    const path = toPathIfFileURL(location);
    if (!/\.(json|wasm)$/.test(path)) native.traceSource(path, `${contents}`);
    return contents;
  });
}

function init(_id: number, type: string, _trigger: number, resource: Internal): void {
  if (type === "TickObject") queue(resource, Phase.Tick, resource.callback);
  else if (type === "Immediate") queue(resource, Phase.Immediate, resource._onImmediate);
  else if (type === "Microtask") queue(resource, Phase.Microtask);
  else if (!Object.hasOwn(binding("async_wrap").Providers, type)) return;
  else if (SOCKET.test(type)) queue(resource, Phase.Io, undefined, 0, true);
  else if (REQUEST.test(type)) queue(resource, Phase.Io);
  else unsure.set(resource, [native.traceCaller(), native.traceStamp()]);
}

/** Returns whether it is a tick or a microtask. */
function begin(resource: Internal): boolean {
  const { phase = Phase.Io, wait = 0, repeats = false } = queued.get(resource) ?? {};
  if (!repeats) queued.delete(resource);
  if (phase === Phase.Tick || phase === Phase.Microtask) {
    native.traceEnter(phase, wait);
    // A microtask's resource gets this only after `init`.
    if (phase === Phase.Microtask) native.traceCallback(resource.callback);
    return true;
  }
  const earlier = unsure.get(resource);
  if (wait === 0 && !earlier) return false;
  if (running.length > 0 || !native.traceTask(phase)) {
    if (!repeats) native.traceDrop(wait);
  } else if (earlier) {
    native.traceRun(native.traceQueuedEarlier(...earlier));
    earlier[1] = native.traceStamp();
  } else {
    native.traceRun(wait);
  }
  return false;
}

export function startTracing(): void {
  followPromises();
  followTimers();
  followClosing();
  followListeners();
  followSources();
  const { createHook, executionAsyncResource } = internal("async_hooks");
  createHook({
    trackPromises: false,
    init,
    before() {
      const resource = executionAsyncResource();
      running.push([resource, begin(resource)]);
    },
    after() {
      if (running.pop()?.[1]) native.traceLeave();
    },
  }).enable();
}
