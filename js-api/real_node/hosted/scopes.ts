// V8 carries one value along through promises, and Node.js takes it on through its timers, ticks and sockets. In a
// sandbox that is the number of the host's call (embedding/call_scope.h), so the stores of AsyncLocalStorage must share it.
import { native } from "../../native.ts";
import { afterLoading, internal, process, replace } from "../internals.ts";

declare module "../../native.ts" {
  interface Native {
    /** It stands for the current call, as its number does. */
    newCallFrame(): object;
  }
}

const AsyncContextFrame = internal("internal/async_context_frame");

/** Runs `body` with the stores alone, which is what Node.js expects. */
function withStores<T>(body: () => T): T {
  const outer = AsyncContextFrame.exchange(AsyncContextFrame.current()?.stores);
  try {
    return body();
  } finally {
    AsyncContextFrame.set(outer);
  }
}

function enterStores(stores: unknown): void {
  AsyncContextFrame.set(Object.assign(native.newCallFrame(), { stores }));
}

/** What was bound in a call that is over keeps its stores, and works for the call that runs it. */
function lendBoundFunctions(): void {
  replace(
    internal("async_hooks").AsyncResource.prototype,
    "runInAsyncScope",
    (run) =>
      function (body, receiver, ...args) {
        const caller = native.currentCall();
        return run.call(this, () => {
          if (caller !== 0 && native.openCall() === 0) {
            const stores = AsyncContextFrame.current()?.stores;
            AsyncContextFrame.set(caller);
            enterStores(stores);
          }
          return Reflect.apply(body, receiver, args);
        });
      },
  );
}

export function shareScopesWithStores(): void {
  lendBoundFunctions();
  const { prototype } = internal("async_hooks").AsyncLocalStorage;
  for (const name of ["disable", "getStore"]) {
    replace(
      prototype,
      name,
      (method) =>
        function () {
          return withStores(() => method.call(this));
        },
    );
  }
  replace(
    prototype,
    "enterWith",
    () =>
      function (data) {
        enterStores(withStores(() => new AsyncContextFrame(this, data)));
      },
  );
}

/** Node.js stays in the scope of a callback that has thrown, and the next call would then not get its own. */
export function leaveScopesAfterErrors(): void {
  replace(process, "_fatalException", (handle) => (...args) => {
    const isHandled = handle(...args);
    AsyncContextFrame.set(undefined);
    return isHandled;
  });
}

/** A pool's connection outlives the call that opened it, so its events belong to the call that last wrote to it. */
export function moveSocketsToWriters(): void {
  const calls = new WeakMap<object, number>();
  afterLoading("net", ({ Socket }) => {
    replace(
      Socket.prototype,
      "_writeGeneric",
      (write) =>
        function (...args) {
          const [call, handle] = [native.currentCall(), this._handle];
          if (call !== 0 && handle?.asyncReset && calls.get(handle) !== call) {
            const outer = AsyncContextFrame.exchange(call);
            handle.asyncReset(handle);
            AsyncContextFrame.set(outer);
          }
          if (handle) calls.set(handle, call);
          return write.apply(this, args);
        },
    );
  });
}
