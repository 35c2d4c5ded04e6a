// Turns a trace's events into a `Run`.
import type { Args, LeftOut, Phase, TraceEvent } from "./events.ts";
import {
  type Arrow,
  type Callback,
  type Context,
  callbackAt,
  isTask,
  LARGEST_SHIFT,
  latestAt,
  type Place,
  type Run,
  type Source,
  type Wait,
} from "./run.ts";

const toNanoseconds = (microseconds: number): number => Math.round(microseconds * 1000);
const byTime = (first: { time: number }, second: { time: number }): number => first.time - second.time;

/** The runtime's part in I/O counts as the script's, which has asked for it and waits. */
function isAskedFor({ phase, origin, cause }: Pick<Wait, "phase" | "origin" | "cause">): boolean {
  return isTask(phase) && origin !== undefined && (cause !== "runtime" || phase === "io" || phase === "close");
}

class ContextReader {
  readonly context: Context;
  readonly files = new Map<string, Source>();
  readonly #readers: Map<number, ContextReader>;

  constructor({ pid, tid, args }: TraceEvent, readers: Map<number, ContextReader>) {
    this.#readers = readers;
    this.context = {
      name: args.name,
      isWorker: pid !== tid,
      lane: 0,
      start: Infinity,
      end: -Infinity,
      tasks: [],
      callbacks: [],
      waits: [],
      posts: [],
      writes: [],
      stretches: [],
      leftOut: { tasks: 0, callbacks: 0, writes: 0, others: 0 },
    };
  }

  #toPlace(text: string | undefined, name = ""): Place | undefined {
    if (!text) return undefined;
    const colon = text.lastIndexOf(":");
    const file = text.slice(0, colon);
    return { file, line: Number(text.slice(colon + 1)), function: name, source: this.files.get(file) };
  }

  #addWait(phase: Phase, fate: Wait["fate"], time: number, place: Place | undefined, args: Args): Wait {
    const asking = { phase, origin: this.#toPlace(args.queuedBy), cause: args.cause ?? ("call" as const) };
    const wait: Wait = {
      ...asking,
      since: time - toNanoseconds(args.waitedUs ?? 0),
      until: fate === "waiting" ? Infinity : time,
      fate,
      place,
      isOwn: place !== undefined || isAskedFor(asking),
      clearedBy: this.#toPlace(args.clearedBy),
      delayMs: args.delayMs,
      repeats: args.repeats ?? false,
      sender: this.#readers.get(args.sender ?? 0)?.context,
    };
    this.context.waits.push(wait);
    return wait;
  }

  #addCallback(phase: Phase, time: number, end: number, place: Place | undefined, args: Args): void {
    const wait = args.waitedUs === undefined ? undefined : this.#addWait(phase, "ran", time, place, args);
    const callback: Callback = {
      time,
      end,
      phase,
      place,
      wait,
      isOwn: Boolean(place ?? args.unfinished ?? wait?.isOwn),
      isUnfinished: args.unfinished ?? false,
      waiting: args.waiting ?? {},
      leftOut: args.leftOut,
    };
    if (wait) wait.callback = callback;
    this.context.callbacks.push(callback);
    if (isTask(phase)) this.context.tasks.push(callback);
  }

  #cover(time: number, end: number, args: Args): void {
    const { context } = this;
    context.start = Math.min(context.start, time);
    context.end = Math.max(context.end, end);
    for (const [what, count] of Object.entries(args.leftOut ?? {})) context.leftOut[what as keyof LeftOut] += count;
  }

  /** For the latest word of a long task. If the trace has no end for it, it runs for as long as the trace does. */
  addRunning({ ts, args }: TraceEvent, end: number): void {
    const { context } = this;
    const time = toNanoseconds(ts);
    if (context.stop || (context.tasks.at(-1)?.time ?? -1) >= time) return;
    this.#addCallback(args.phase, time, end, this.#toPlace(args.place, args.function), { ...args, unfinished: true });
    this.#cover(time, end, args);
  }

  add({ cat, name, ts, dur = 0, args }: TraceEvent): void {
    const { context } = this;
    const time = toNanoseconds(ts);
    const end = time + toNanoseconds(dur);
    const place = args.isRuntime ? undefined : this.#toPlace(args.place, args.function);
    this.#cover(time, end, args);
    switch (cat) {
      case "output":
        context.writes.push({ time, place, text: args.text ?? "", isError: args.stream === "stderr" });
        break;
      case "post":
        context.posts.push({ time, place });
        break;
      case "cleared":
      case "waiting":
        this.#addWait(args.phase, cat, time, place, args);
        break;
      case "leftOut":
        context.stretches.push({
          time,
          end,
          tasks: args.tasks,
          busy: toNanoseconds(args.busyUs),
          leftOut: args.leftOut,
        });
        context.leftOut.tasks += args.tasks;
        break;
      case "stop":
        context.stop = {
          ...args,
          time,
          title: name,
          place,
          waiting: args.waiting ?? {},
          cpu: toNanoseconds(args.cpuUs),
          longestTask: toNanoseconds(args.longestTaskUs),
          worstDelay: toNanoseconds(args.worstDelayUs),
        };
        break;
      default:
        this.#addCallback(cat, time, end, place, args);
    }
  }
}

/** A task is written after its ticks and microtasks. */
function putInOrder(context: Context): void {
  context.callbacks.sort(byTime);
  context.waits.sort((first, second) => first.since - second.since);
  for (const callback of context.callbacks) {
    const task = isTask(callback.phase) ? undefined : latestAt(context.tasks, callback.time);
    if (task && callback.time <= task.end) callback.task = task;
  }
  for (const { time } of context.writes) {
    const callback = callbackAt(context, time);
    if (callback) callback.isOwn = true;
    if (callback?.wait) callback.wait.isOwn = true;
  }
}

/** A message's time leads to the line that posted it. One that never leaves its context gets that just afterwards. */
function linkMessages(context: Context): void {
  for (const wait of context.waits) {
    const { sender, since, callback } = wait;
    const post = sender && latestAt(sender.posts, since + LARGEST_SHIFT);
    if (!post || !callback) continue;
    const isLocal = sender === context && callbackAt(context, post.time) === callbackAt(context, since);
    if (post.time < since && !isLocal) continue;
    wait.origin = post.place;
    if (post.place) wait.isOwn = callback.isOwn = true;
    post.arrival ??= [context, callback];
  }
}

function dropCommonFolder(contexts: Context[]): void {
  const paths = contexts.filter(({ name, isWorker }) => !isWorker && name.includes("/"));
  const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/", path.length - 2) + 1);
  let folder = folderOf(paths[0]?.name ?? "");
  while (!paths.every(({ name }) => name.startsWith(folder))) folder = folder === "/" ? "" : folderOf(folder);
  for (const context of paths) context.name = context.name.slice(folder.length);
}

function numberNamesakes(contexts: Context[]): void {
  for (const namesakes of Map.groupBy(contexts, ({ name }) => name).values()) {
    if (namesakes.length === 1) continue;
    for (const [index, context] of namesakes.entries()) context.name += ` (${index + 1})`;
  }
}

export function readRun(events: TraceEvent[]): Run {
  const readers = new Map<number, ContextReader>();
  const sources = new Map<number, Source>();
  const lanes: [tab: number, id: number, context: Context][] = [];
  const running = new Map<number, TraceEvent>();
  let contextsLeftOut = 0;
  for (const event of events.filter(({ ph }) => ph === "M")) {
    const { name, pid, tid, args } = event;
    if (name === "thread_name") {
      const reader = new ContextReader(event, readers);
      readers.set(tid, reader);
      lanes.push([pid, tid, reader.context]);
    } else if (name === "source") {
      // Lines end where V8 has them end.
      if (args.text) sources.set(args.id, { text: args.text, lines: args.text.split(/\r\n|[\n\r\u2028\u2029]/) });
      readers.get(tid)?.files.set(args.file, sources.get(args.id) as Source);
    } else if (name === "running") {
      running.set(tid, event);
    } else if (name === "contexts_left_out") {
      contextsLeftOut = args.count;
    }
  }

  const arrows: Arrow[] = [];
  events.forEach((event, index) => {
    const reader = readers.get(event.tid);
    if (event.ph === "X" || event.ph === "i") reader?.add(event);
    if (event.ph !== "f") return;
    // An arrow's ends are written together.
    const { tid, ts } = events[index - 1] as TraceEvent;
    const from = readers.get(tid)?.context;
    if (from && reader)
      arrows.push({ from, posted: toNanoseconds(ts), to: reader.context, time: toNanoseconds(event.ts) });
  });

  const contexts = lanes
    .sort((first, second) => first[0] - second[0] || first[1] - second[1])
    .map(([, , context], lane) => Object.assign(context, { lane }));
  const end = Math.max(
    ...contexts.map(({ end }) => end),
    ...running.values().map(({ ts, args }) => toNanoseconds(ts + args.soFarUs)),
  );
  for (const [id, event] of running) readers.get(id)?.addRunning(event, end);
  dropCommonFolder(contexts);
  numberNamesakes(contexts);
  contexts.forEach(putInOrder);
  contexts.forEach(linkMessages);
  const start = Math.min(...contexts.map(({ start }) => start));
  return {
    contexts,
    arrows: arrows.sort(byTime),
    contextsLeftOut,
    ...(start <= end ? { start, end } : { start: 0, end: 0 }),
  };
}
