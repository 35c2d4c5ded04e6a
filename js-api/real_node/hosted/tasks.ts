// Node.js's timers, immediates and ticks, as the host's calls need them: a cell waits for its own, and an interrupted
// call loses them. Those whose callback is Node.js's own may serve other calls too, and go on.
import { type Callback, embedding } from "../../embedding/embedding.ts";
import { native } from "../../native.ts";
import { type Internal, internal, process, replace } from "../internals.ts";

declare module "../../native.ts" {
  interface Native {
    /** If `body` is interrupted, this returns, and so the `finally`s of its callers run. */
    runInterruptibly(body: () => void): void;
    isRuntimeFunction(callback: unknown): boolean;
  }
}

interface Task {
  frame: unknown;
  callback: Callback;
  /** Zero once it is over. */
  call: number;
  holdsCell: boolean;
}

const { Timeout, Immediate, async_context_frame: FRAME, kRefed } = internal("internal/timers");
const { clearImmediate, clearTimeout } = internal("timers");
const { apply } = Reflect;
const TASK = Symbol("task");

const timersOfCalls = new Map<number, Set<Internal>>();

function setHoldsCell(task: Task, isAwaited: boolean): void {
  const holdsCell = isAwaited && task.call !== 0;
  if (task.holdsCell !== holdsCell) embedding.holdCell(task.call, holdsCell ? 1 : -1);
  task.holdsCell = holdsCell;
}

function leaveCall(timer: Internal): void {
  const task: Task = timer[TASK];
  setHoldsCell(task, false);
  const timers = timersOfCalls.get(task.call);
  if (timers?.delete(timer) && timers.size === 0) timersOfCalls.delete(task.call);
  task.call = 0;
}

function cancel(timer: Internal): void {
  const task: Task = timer[TASK];
  leaveCall(timer);
  task.frame = undefined;
  if (!native.isRuntimeFunction(task.callback)) (timer instanceof Timeout ? clearTimeout : clearImmediate)(timer);
}

function run(this: Internal, ...args: unknown[]): void {
  const { call, callback }: Task = this[TASK];
  if (call !== 0 && embedding.isStopped(call)) {
    cancel(this);
    if (!native.isRuntimeFunction(callback)) return;
  }
  native.runInterruptibly(() => apply(callback, this, args));
}

/** Node.js sets a timer's frame when it begins, and takes that away when it is over. */
function followTimers({ prototype }: Internal, key: string, isAwaited: (timer: Internal) => boolean): void {
  Object.defineProperty(prototype, FRAME, {
    get() {
      return this[TASK]?.frame;
    },
    set(frame) {
      if (this[TASK]) leaveCall(this);
      const callback = this[key] === run ? this[TASK].callback : this[key];
      const call = frame === undefined ? 0 : native.currentCall();
      this[TASK] = { frame, callback, call, holdsCell: false } satisfies Task;
      if (callback) this[key] = run;
      if (call !== 0) timersOfCalls.getOrInsert(call, new Set()).add(this);
      setHoldsCell(this[TASK], isAwaited(this));
    },
  });
  for (const name of ["ref", "unref"]) {
    replace(
      prototype,
      name,
      (method) =>
        function () {
          method.call(this);
          if (this[TASK]) setHoldsCell(this[TASK], name === "ref" && isAwaited(this));
          return this;
        },
    );
  }
}

export function followTasks(): void {
  followTimers(Timeout, "_onTimeout", (timer) => timer[kRefed] && !timer._repeat);
  followTimers(Immediate, "_onImmediate", () => true);
}

let checksTicks = false;

/** Only once a call has been interrupted, since it costs each tick something. */
export function checkTicks(): void {
  if (checksTicks) return;
  checksTicks = true;
  replace(process, "nextTick", (nextTick) => (callback, ...args) => {
    const isOfScript =
      typeof callback === "function" &&
      embedding.isStopped(native.currentCall()) &&
      !native.isRuntimeFunction(callback);
    nextTick(isOfScript ? embedding.bindTick(callback) : callback, ...args);
  });
}

export function cancelTimersOf(call: number): void {
  for (const timer of timersOfCalls.get(call) ?? []) cancel(timer);
}
