// `--inspect` and `--trace`.
import { native } from "../native.ts";
import { ending } from "./exit.ts";
import { binding, type Internal, internal, type Method } from "./internals.ts";

declare module "../native.ts" {
  interface Native {
    /** The phase is one of `kPhaseNames`. */
    traceTask(phase: string): void;
  }
}

/** Returns when the script may begin. */
export let awaitDebugger = (): void => {};

export function startInspecting(
  join: (engines: Method, ours: Method) => Method,
  awaitStart: () => void,
  reportError: (text: string, url: string, line: number, column: number) => void,
): void {
  awaitDebugger = awaitStart;
  const console = internal("console");
  const engines = binding("inspector").console;
  for (const name of Object.keys(engines)) {
    if (console[name] !== engines[name]) console[name] = join(engines[name], console[name]);
  }
  ending.onUncaught.push((error) => {
    const [file, line, column] = native.placeOf(error);
    reportError(`Uncaught ${internal("util").inspect(error)}`, file, line, column);
  });
}

const PHASES: Record<string, string> = { Timeout: "timer", Immediate: "immediate" };

/** Ticks and microtasks are part of the task that they follow. */
export function startTracing(): void {
  const { createHook, executionAsyncResource } = internal("async_hooks");
  const tasks = new WeakMap<object, [phase: string, origin: string]>();
  let depth = 0;
  createHook({
    trackPromises: false,
    init(_id: number, type: string, _trigger: number, resource: object) {
      const phase = PHASES[type] ?? (/^[A-Z_0-9]+$/.test(type) ? "io" : undefined);
      if (phase) tasks.set(resource, [phase, native.traceCaller()]);
    },
    before() {
      const resource: Internal = executionAsyncResource();
      const task = tasks.get(resource);
      if (depth++ > 0 || !task) return;
      native.traceTask(task[0]);
      native.traceCallback(resource._onTimeout ?? resource._onImmediate ?? resource.callback, task[1]);
    },
    after() {
      depth = Math.max(depth - 1, 0);
    },
  }).enable();
}
