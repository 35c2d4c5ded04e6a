// https://html.spec.whatwg.org/multipage/timers-and-user-prompts.html#timers, in the order of Node.js.
import { Phase } from "../../ipc/debugging/trace.capnp.ts";
import { type Callback, embedding } from "../embedding/embedding.ts";
import { native } from "../native.ts";
import { traceClearing, tracedStep, tracedTask, tracing } from "../trace/trace.ts";
import { requireFunction } from "../webidl.ts";
import { IdTable } from "./id_table.ts";

interface Task {
  readonly callback: Callback;
  readonly args: unknown[];
}

const LARGEST_LONG = 2 ** 31 - 1;
const { apply } = Reflect;
// biome-ignore lint/security/noGlobalEval: a timer may be given source text
const evaluateGlobally = eval;

interface Timer {
  readonly callback: Callback;
  /** A lone argument is kept without its array, which would double the timer's size. */
  readonly args: unknown;
  readonly argCount: number;
  readonly repeats: boolean;
}

const timers = new IdTable<Timer>();
let lastTimerId = 0;

/** In a sandbox: the call of its host's that has set each timer, apart from those in the background. */
const callsOfTimers = new Map<number, number>();

function addTimer(callback: Callback, delayMs: number, args: unknown[], repeats: boolean, call: number): number {
  if (tracing) callback = tracedTask(Phase.Timer, callback, Math.max(delayMs, 1), repeats);
  callback = embedding.bindToCall(callback);
  do lastTimerId = lastTimerId === LARGEST_LONG ? 1 : lastTimerId + 1;
  while (timers.get(lastTimerId));
  if (call !== 0) {
    if (embedding.isStopped(call)) return lastTimerId;
    callsOfTimers.set(lastTimerId, call);
    if (!repeats) embedding.holdCell(call, 1);
  }
  timers.add(lastTimerId, { callback, args: args.length > 1 ? args : args[0], argCount: args.length, repeats });
  native.startTimer(lastTimerId, delayMs < 1 ? 1 : Math.min(delayMs, LARGEST_LONG), repeats);
  return lastTimerId;
}

/** A delay below a millisecond counts as one, so that a timer never runs in the phase that set it. */
export function startTimer(callback: Callback, delayMs: number, args: unknown[] = [], repeats = false): number {
  return addTimer(callback, delayMs, args, repeats, embedding.currentCall());
}

function forgetCallOf(id: number, { repeats }: Timer): void {
  const call = callsOfTimers.get(id);
  if (callsOfTimers.delete(id) && !repeats) embedding.holdCell(call as number, -1);
}

/** For a call that has been interrupted. */
export function cancelTimersOf(call: number): void {
  for (const [id, owner] of callsOfTimers) {
    if (owner !== call) continue;
    clearTimeout(id);
    callsOfTimers.delete(id);
  }
}

let backgroundTimers = 0;

/** A timer that keeps the loop alive only while the returned function was last called with true. */
export function startBackgroundTimer(callback: () => void, delayMs: number): (holds: boolean) => void {
  let state: "background" | "holding" | "fired" = "holding";
  const change = (next: typeof state): void => {
    if (state === "fired") return;
    backgroundTimers += Number(next === "background") - Number(state === "background");
    native.setBackgroundTimers(backgroundTimers);
    state = next;
  };
  change("background");
  const fire = () => {
    change("fired");
    callback();
  };
  addTimer(fire, delayMs, [], false, 0);
  return (holds) => change(holds ? "holding" : "background");
}

export function fireTimer(id: number): void {
  const timer = timers.get(id);
  if (!timer) return;
  if (!timer.repeats) timers.delete(id);
  if (callsOfTimers.size > 0) {
    const call = callsOfTimers.get(id) ?? 0;
    if (!timer.repeats) forgetCallOf(id, timer);
    if (embedding.isStopped(call)) return;
  }
  const { callback, args, argCount } = timer;
  if (argCount === 0) apply(callback, globalThis, []);
  else if (argCount === 1) apply(callback, globalThis, [args]);
  else apply(callback, globalThis, args as unknown[]);
}

function toCallback(handler: unknown): Callback {
  if (typeof handler === "function") return handler as Callback;
  const source = `${handler}`;
  return () => evaluateGlobally(source);
}

export function setTimeout(handler: unknown, delay: unknown = 0, ...args: unknown[]): number {
  return startTimer(toCallback(handler), (delay as number) | 0, args, false);
}

export function setInterval(handler: unknown, delay: unknown = 0, ...args: unknown[]): number {
  return startTimer(toCallback(handler), (delay as number) | 0, args, true);
}

export function clearTimeout(id: unknown = 0): void {
  const number = (id as number) | 0;
  const timer = timers.get(number);
  if (!timer) return;
  if (tracing) traceClearing(timer.callback);
  timers.delete(number);
  native.cancelTimer(number);
  if (callsOfTimers.size > 0) forgetCallOf(number, timer);
}

export function clearInterval(id: unknown = 0): void {
  clearTimeout(id);
}

/** Ids count up, and the loop runs each in turn, whether or not it has been cleared. */
const immediates = new Map<number, Task & { readonly call: number }>();
let lastImmediateId = 0;
let lastRunImmediateId = 0;

export function setImmediate(callback: unknown, ...args: unknown[]): number {
  requireFunction(callback, "The callback of setImmediate");
  const task = tracing ? tracedTask(Phase.Immediate, callback) : callback;
  const immediate = { callback: embedding.bindToCall(task), args, call: embedding.currentCall() };
  embedding.holdCell(immediate.call, 1);
  // An interruption can come only where a function begins, and must not part these two.
  immediates.set(++lastImmediateId, immediate);
  native.scheduleImmediate();
  return lastImmediateId;
}

export function clearImmediate(id: unknown): void {
  if (tracing) traceClearing(immediates.get(id as number)?.callback);
  embedding.holdCell(immediates.get(id as number)?.call ?? 0, -1);
  immediates.delete(id as number);
}

export function runImmediate(): void {
  const immediate = immediates.get(++lastRunImmediateId);
  if (!immediate) return;
  immediates.delete(lastRunImmediateId);
  embedding.holdCell(immediate.call, -1);
  if (!embedding.isStopped(immediate.call)) apply(immediate.callback, globalThis, immediate.args);
}

interface Tick extends Task {
  next: Tick | undefined;
}

let firstTick: Tick | undefined;
let lastTick: Tick | undefined;

export function nextTick(callback: unknown, ...args: unknown[]): void {
  requireFunction(callback, "The callback of process.nextTick");
  const step = tracing ? tracedStep(Phase.Tick, callback) : callback;
  const tick: Tick = { callback: embedding.bindTick(step), args, next: undefined };
  if (lastTick) {
    lastTick.next = tick;
  } else {
    firstTick = tick;
    native.scheduleTicks();
  }
  lastTick = tick;
}

export function runTicks(): void {
  while (firstTick) {
    const { callback, args, next } = firstTick;
    firstTick = next;
    if (!next) lastTick = undefined;
    apply(callback, undefined, args);
  }
}

export function queueMicrotask(callback: unknown): void {
  requireFunction(callback, "The callback of queueMicrotask");
  native.enqueueMicrotask(tracing ? tracedStep(Phase.Microtask, callback) : callback);
}
