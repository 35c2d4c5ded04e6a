import { done, equal, ok, once, range, test, throws } from "../check.mjs";

/** Adds listeners that note their names. `fire` returns the names of those that ran. */
function watched() {
  const target = new EventTarget();
  let calls = [];
  return {
    target,
    add(name, options, action) {
      const listener = (event) => calls.push(name) && action?.(event);
      target.addEventListener("a", listener, options);
      return listener;
    },
    fire() {
      calls = [];
      target.dispatchEvent(new Event("a"));
      return calls.join(" ");
    },
  };
}

await test("capturing listeners come first, and each is added once for each phase", () => {
  const { target, add, fire } = watched();
  const first = add("first");
  add("capturing", true);
  add("once", { once: true });
  target.addEventListener("a", first, { once: true });
  target.addEventListener("a", first, { capture: true });
  target.addEventListener("a", null);
  equal(fire(), "capturing first first once");
  target.removeEventListener("a", first, true);
  equal(fire(), "capturing first");
});

await test("a dispatch skips what was removed meanwhile, and what was added to its phase", () => {
  const { target, add, fire } = watched();
  add("capturing", { capture: true, once: true }, () => add("next phase"));
  add("changer", { once: true }, () => add("same phase", target.removeEventListener("a", doomed)));
  const doomed = add("doomed");
  equal([fire(), fire()], ["capturing changer next phase", "next phase same phase"]);
});

await test("propagation stops between phases, or at once", () => {
  for (const [method, expected] of [
    ["stopPropagation", "stopper beside"],
    ["stopImmediatePropagation", "stopper"],
  ]) {
    const { add, fire } = watched();
    add("later");
    add("stopper", true, (event) => event[method]());
    add("beside", true);
    equal(fire(), expected);
  }
});

await test("only a cancelable event is cancelled, and not by a passive listener", () => {
  for (const [cancelable, passive, expected] of [
    [true, false, false],
    [false, false, true],
    [true, true, true],
  ]) {
    const { target, add } = watched();
    add("", { passive }, (event) => event.preventDefault());
    equal(target.dispatchEvent(new Event("a", { cancelable })), expected);
  }
});

await test("an event knows its target during the dispatch, and cannot be dispatched inside it", async () => {
  class Source extends EventTarget {}
  const [target, event] = [new Source(), new CustomEvent("a", { detail: 7 })];
  const listener = {
    handleEvent() {
      this.seen = [event.currentTarget === target, event.eventPhase, event.composedPath().length, event.detail];
      this.again = throws(() => target.dispatchEvent(event), /^InvalidStateError/);
    },
  };
  target.addEventListener("a", listener);
  target.dispatchEvent(event);
  await listener.again;
  equal(listener.seen, [true, Event.AT_TARGET, 1, 7]);
  equal([event.target === target, event.currentTarget, event.eventPhase, event.isTrusted], [true, null, 0, false]);
});

await test("a listener's exception is reported, and the next listener runs", () => {
  const { add, fire } = watched();
  add("thrower", false, () => JSON.parse(""));
  add("next");
  const reported = [];
  const handle = (event) => {
    event.preventDefault();
    reported.push(event.error.name);
  };
  addEventListener("error", handle, { once: true });
  equal([fire(), reported], ["thrower next", ["SyntaxError"]]);
});

await test("a handler keeps its place until it is cleared, and cancels by returning false", () => {
  const { signal } = new AbortController();
  const order = [];
  const fire = () => signal.dispatchEvent(new Event("abort", { cancelable: true }));
  const handler = () => order.push("handler") < 0;
  signal.onabort = () => {};
  signal.addEventListener("abort", () => order.push("listener"));
  signal.onabort = handler;
  equal(fire(), false);
  signal.onabort = "not a function";
  equal(signal.onabort, null);
  signal.onabort = handler;
  signal.removeEventListener("abort", handler);
  fire();
  equal(order, ["handler", "listener", "listener", "handler"]);
});

await test("a hundred thousand listeners come and go", () => {
  const target = new EventTarget();
  const calls = [];
  const listeners = range(100_000).map((i) => () => calls.push(i));
  for (const listener of listeners) target.addEventListener("a", listener, { once: true });
  for (const listener of listeners.slice(0, 70_000)) target.removeEventListener("a", listener);
  for (const _ of range(2)) target.dispatchEvent(new Event("a"));
  equal(calls, range(100_000).slice(70_000));
});

await test("a signal aborts once, removes its listeners, and takes its followers along", async () => {
  const controller = new AbortController();
  const follower = AbortSignal.any([AbortSignal.any([controller.signal]), new AbortController().signal]);
  const { add, fire } = watched();
  add("until aborted", { signal: follower });
  const seen = [];
  controller.signal.onabort = () => seen.push(follower.reason);
  equal(fire(), "until aborted");
  controller.abort("why");
  controller.abort("again");
  add("too late", { signal: follower });
  equal([fire(), seen], ["", ["why"]]);
  await throws(() => follower.throwIfAborted(), /^why$/);
  equal(AbortSignal.abort().reason.name, "AbortError");
});

await test("a timeout aborts with a TimeoutError", async () => {
  equal((await once(AbortSignal.timeout(2), "abort")).target.reason.name, "TimeoutError");
  equal((await once(AbortSignal.any([AbortSignal.timeout(2)]), "abort")).target.reason.name, "TimeoutError");
  await throws(() => AbortSignal.timeout(-1), /^TypeError/);
});

await test("a DOMException is an Error with a code and a stack", () => {
  const error = new DOMException("why", "DataCloneError");
  ok(error instanceof Error && error.stack.includes("events.test.mjs"));
  equal([`${error}`, error.code, DOMException.DATA_CLONE_ERR], ["DataCloneError: why", 25, 25]);
  equal([new DOMException().name, new DOMException("", "Odd").code], ["Error", 0]);
});

await test("wrong arguments throw", async () => {
  const target = new EventTarget();
  const mistakes = [
    () => new Event(),
    () => new Event("a", 1),
    () => target.dispatchEvent({ type: "a" }),
    () => target.addEventListener("a", 1),
    () => target.addEventListener("a", () => {}, { signal: null }),
    () => target.addEventListener.call({}, "a", () => {}),
    () => new MessageEvent("a", { ports: [{}] }),
    () => new AbortSignal(),
  ];
  for (const mistake of mistakes) await throws(mistake, /^TypeError/);
});

done();
