// The moments at which the stepper stops. Each is something that the trace has recorded.
import type { LeftOut, Phase } from "./events.ts";
import {
  type Callback,
  type Context,
  callbackAt,
  isCut,
  MILLISECOND,
  type Place,
  type Post,
  type Stop,
  type Stretch,
  type Wait,
  type Write,
} from "./run.ts";

export type Step = { time: number; callback?: Callback | undefined; place?: Place | undefined } & (
  | { kind: "run"; callback: Callback }
  | { kind: "queue" | "clear"; wait: Wait }
  | { kind: "write"; write: Write }
  | { kind: "post"; post: Post }
  | { kind: "idle"; duration: number }
  | { kind: "leftOut"; leftOut: LeftOut | undefined; stretch?: Stretch }
  | { kind: "stop"; stop: Stop | undefined }
);

/** A shorter gap between tasks is the loop's own work. */
const SHORTEST_IDLING = MILLISECOND / 2;

function* callbackSteps(context: Context, showsRuntime: boolean): Generator<Step> {
  for (const callback of context.callbacks) {
    const { time, end, place, wait, isOwn, leftOut } = callback;
    if (isOwn || showsRuntime) yield { kind: "run", time, callback, place: place ?? wait?.origin };
    if (!leftOut) continue;
    // A tick or microtask that never ends is kept, though those before it are not.
    const last = callbackAt(context, end);
    yield { kind: "leftOut", time: last?.task && last.isUnfinished ? last.time - 1 : end, callback, leftOut };
  }
}

function* waitSteps(context: Context, showsRuntime: boolean): Generator<Step> {
  for (const wait of context.waits) {
    const { since, until, cause, origin, clearedBy } = wait;
    if (!(wait.isOwn || showsRuntime) || wait.phase === "message") continue;
    const callback = callbackAt(context, since);
    const isSeen = showsRuntime || (callback?.isOwn && cause !== "runtime");
    if (callback && isSeen && cause !== "repeat") yield { kind: "queue", time: since, callback, place: origin, wait };
    if (clearedBy) yield { kind: "clear", time: until, callback: callbackAt(context, until), place: clearedBy, wait };
  }
}

/** A gap before a task that was ready all along is the machine's doing. */
const wasReady = ({ wait }: Partial<Callback>, time: number): boolean =>
  wait !== undefined && wait.phase !== "io" && dueTime(wait) <= time;

/** The longest gap between each two of the steps. */
function* idleSteps({ tasks, stretches, stop }: Context, steps: Step[]): Generator<Step> {
  const busy = [...tasks, ...stretches, ...(stop ? [{ time: stop.time, end: stop.time }] : [])];
  busy.sort((first, second) => first.time - second.time);
  let next = 1;
  for (const step of steps) {
    let longest: (Step & { kind: "idle" }) | undefined;
    for (; (busy[next]?.time ?? Infinity) <= step.time; next++) {
      const [before, after] = [busy[next - 1], busy[next]] as [Callback, Callback];
      const duration = after.time - before.end;
      if (duration > (longest?.duration ?? SHORTEST_IDLING) && !wasReady(after, before.end)) {
        longest = { kind: "idle", time: before.end + Math.floor(duration / 2), duration };
      }
    }
    // A process takes a moment to end.
    if (longest && (step.kind !== "stop" || stop?.reason !== "completed")) yield longest;
  }
}

export function stepsOf(context: Context, showsRuntime: boolean): Step[] {
  const { writes, posts, stretches, stop, end } = context;
  const within = ({ time, place }: Write | Post) => ({ time, place, callback: callbackAt(context, time) });
  const byTime = (first: Step, second: Step) => first.time - second.time;
  const steps: Step[] = [
    ...callbackSteps(context, showsRuntime),
    ...waitSteps(context, showsRuntime),
    ...writes.map((write): Step => ({ kind: "write", ...within(write), write })),
    ...posts
      .filter(({ place }) => place || showsRuntime)
      .map((post): Step => ({ kind: "post", ...within(post), post })),
    ...stretches.map((stretch): Step => ({ kind: "leftOut", time: stretch.time, leftOut: stretch.leftOut, stretch })),
    { kind: "stop", time: Math.max(end, 0), place: stop?.place, stop },
  ];
  steps.sort(byTime);
  return steps.concat([...idleSteps(context, steps)]).sort(byTime);
}

/** In the order in which the loop comes to them. */
export const QUEUES: [title: string, phases: [Phase, ...Phase[]]][] = [
  ["Ticks", ["tick"]],
  ["Microtasks", ["microtask"]],
  ["Timers", ["timer"]],
  ["I/O", ["io", "close"]],
  ["Messages", ["message"]],
  ["Immediates", ["immediate"]],
];

export const dueTime = ({ since, delayMs = 0 }: Wait): number => since + delayMs * MILLISECOND;

const waitsAt = ({ waits }: Context, phases: Phase[], time: number): Wait[] =>
  waits.filter(({ phase, since, until }) => since <= time && time < until && phases.includes(phase));

/** What is in a queue at a step, first to last, and how many more are in it that the trace has left out. */
export function queueAt(context: Context, phases: Phase[], step: Step): { waits: Wait[]; unknown: number } {
  const waits = waitsAt(context, phases, step.time).sort((first, second) => dueTime(first) - dueTime(second));
  const counted = step.kind === "stop" ? step.stop : step.callback;
  if (!counted || !(isCut(context) || step.kind === "stop")) return { waits, unknown: 0 };
  const length = phases.reduce((sum, phase) => sum + (counted.waiting[phase] ?? 0), 0);
  return { waits, unknown: Math.max(length - waitsAt(context, phases, counted.time).length, 0) };
}
