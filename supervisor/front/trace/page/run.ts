// What a run did, as the page holds it. Times are whole nanoseconds, and no two steps of a context have the same.
import type { Args, LeftOut, Lengths, Phase } from "./events.ts";

export interface Place {
  file: string;
  line: number;
  function: string;
  /** Missing if the trace does not have it. */
  source: Source | undefined;
}

export interface Source {
  text: string;
  lines: string[];
}

/** A task, or a tick or microtask that follows one. */
export interface Callback {
  time: number;
  end: number;
  phase: Phase;
  /** For a tick or microtask. */
  task?: Callback | undefined;
  /** Missing if it runs none of the script's code. */
  place: Place | undefined;
  wait: Wait | undefined;
  /** Whether the script would know of it. The others are the runtime's. */
  isOwn: boolean;
  isUnfinished: boolean;
  /** The true lengths of the queues as it began. */
  waiting: Lengths;
  leftOut: LeftOut | undefined;
}

/** A callback's stay in a queue. */
export interface Wait {
  phase: Phase;
  since: number;
  until: number;
  fate: "ran" | "cleared" | "waiting";
  cause: NonNullable<Args["cause"]> | "call";
  origin: Place | undefined;
  /** Those of the callback. */
  place: Place | undefined;
  isOwn: boolean;
  callback?: Callback;
  clearedBy?: Place | undefined;
  delayMs: number | undefined;
  repeats: boolean;
  sender: Context | undefined;
}

export interface Post {
  time: number;
  place: Place | undefined;
  /** Where it arrived, if the trace has that. */
  arrival?: [Context, Callback];
}

export interface Write {
  time: number;
  place: Place | undefined;
  text: string;
  isError: boolean;
}

/** Tasks that the trace had no room for. */
export interface Stretch {
  time: number;
  end: number;
  tasks: number;
  busy: number;
  leftOut: LeftOut | undefined;
}

export interface Stop {
  time: number;
  /** Such as "completed" or "stopped (cpu)". */
  title: string;
  reason: string;
  error: string;
  stack: string;
  place: Place | undefined;
  waiting: Lengths;
  cpu: number;
  peakBytes: number;
  tasks: number;
  longestTask: number;
  worstDelay: number;
}

/** Its lists are in the order of time. */
export interface Context {
  /** A tab's is without the folder that all have in common. */
  name: string;
  isWorker: boolean;
  /** Its row in the timeline. */
  lane: number;
  start: number;
  end: number;
  tasks: Callback[];
  /** Tasks, ticks and microtasks. */
  callbacks: Callback[];
  waits: Wait[];
  posts: Post[];
  writes: Write[];
  stretches: Stretch[];
  /** All that it has lost for lack of room. */
  leftOut: LeftOut & { tasks: number };
  /** Missing if the run was killed outright. */
  stop?: Stop;
}

export interface Arrow {
  from: Context;
  posted: number;
  to: Context;
  time: number;
}

export interface Run {
  contexts: Context[];
  arrows: Arrow[];
  start: number;
  end: number;
  contextsLeftOut: number;
}

export const MILLISECOND = 1e6;

/** Two records of the same time are moved apart, so a posting can be this much later than its message says. */
export const LARGEST_SHIFT = 50;

export const isTask = (phase: Phase): boolean => phase !== "tick" && phase !== "microtask";

/** An idle worker that is terminated has met no ill. */
export const hasFailed = ({ stop, tasks }: Context): boolean =>
  stop?.reason === "terminated" ? Boolean(stop.error || tasks.at(-1)?.isUnfinished) : stop?.reason !== "completed";

export const isCut = ({ leftOut }: Context): boolean => Object.values(leftOut).some((count) => count > 0);

/** How many of them are at or before `time`. */
export function countUpTo(items: { time: number }[], time: number): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((items[middle] as { time: number }).time <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export const latestAt = <T extends { time: number }>(items: T[], time: number): T | undefined =>
  items[countUpTo(items, time) - 1];

/** The innermost one that is running. */
export function callbackAt({ callbacks }: Context, time: number): Callback | undefined {
  const latest = latestAt(callbacks, time);
  return [latest, latest?.task].find((callback) => callback && time <= callback.end);
}
