// Where the stepper is, and the ways to move it.
import { useMemo, useState } from "preact/hooks";
import { type Callback, type Context, callbackAt, countUpTo, LARGEST_SHIFT, type Run, type Wait } from "./run.ts";
import { type Step, stepsOf } from "./steps.ts";

export interface Position {
  context: Context;
  showsRuntime: boolean;
  steps: Step[];
  index: number;
  step: Step;
  goToIndex(index: number): void;
  /** To the last step at or before that time. */
  goTo(context: Context, time: number): void;
  goToCallback(context: Context, callback: Callback): void;
  /** To where it was queued, which for a message is in its sender. */
  goToOrigin(wait: Wait): void;
  /** To the start of the next callback, or of the one before. */
  skip(direction: 1 | -1): void;
  showRuntime(shows: boolean): void;
}

export function usePosition(run: Run): Position {
  const [{ context, time, showsRuntime }, set] = useState({
    context: run.contexts[0] as Context,
    time: -Infinity,
    showsRuntime: false,
  });
  const steps = useMemo(() => stepsOf(context, showsRuntime), [context, showsRuntime]);
  const index = Math.max(countUpTo(steps, time) - 1, 0);
  const goTo = (context: Context, time: number, needsRuntime = false) =>
    set({ context, time, showsRuntime: showsRuntime || needsRuntime });
  const goToIndex = (wanted: number) =>
    goTo(context, (steps[Math.max(0, Math.min(wanted, steps.length - 1))] as Step).time);
  return {
    context,
    showsRuntime,
    steps,
    index,
    step: steps[index] as Step,
    goToIndex,
    goTo,
    goToCallback: (context, { time, isOwn }) => goTo(context, time, !isOwn),
    goToOrigin({ sender, since, cause }) {
      if (sender) return goTo(sender, since + LARGEST_SHIFT);
      goTo(context, since, cause === "runtime" || !callbackAt(context, since)?.isOwn);
    },
    skip(direction) {
      let next = index + direction;
      while (steps[next] && steps[next]?.kind !== "run") next += direction;
      goToIndex(next);
    },
    showRuntime: (shows) => set({ context, time, showsRuntime: shows }),
  };
}
