import { useEffect, useMemo, useState } from "preact/hooks";
import { useKeys } from "./keys.ts";
import type { Position } from "./position.ts";
import type { Run } from "./run.ts";
import { formatCount } from "./words.ts";

const PACES = [
  ["Slow", 2500],
  ["Steady", 1000],
  ["Fast", 150],
] as const;

export function Controls({ run, position }: { run: Run; position: Position }) {
  const { context, steps, index, step, showsRuntime, goToIndex } = position;
  const [isPlaying, setPlaying] = useState(false);
  const [stepMs, setStepMs] = useState<number>(PACES[1][1]);
  const isLast = index === steps.length - 1;

  useEffect(() => {
    if (isLast) setPlaying(false);
    if (!isPlaying || isLast) return;
    const timer = setTimeout(() => goToIndex(index + 1), stepMs);
    return () => clearTimeout(timer);
  }, [isPlaying, stepMs, step]);

  const togglePlay = () => {
    if (isLast) goToIndex(0);
    setPlaying(!isPlaying);
  };
  const goToLane = (lane: number) => position.goTo(run.contexts[lane] ?? context, step.time);
  const back = () => goToIndex(index - 1);
  const on = () => goToIndex(index + 1);
  useKeys({
    ArrowLeft: back,
    ArrowRight: on,
    PageUp: back,
    PageDown: on,
    "Shift+ArrowLeft": () => position.skip(-1),
    "Shift+ArrowRight": () => position.skip(1),
    Home: () => goToIndex(0),
    End: () => goToIndex(Infinity),
    ...(run.contexts.length > 1 && {
      ArrowUp: () => goToLane(context.lane - 1),
      ArrowDown: () => goToLane(context.lane + 1),
    }),
    " ": togglePlay,
    q: () => step.callback?.wait && position.goToOrigin(step.callback.wait),
    r: () => position.showRuntime(!showsRuntime),
  });

  const options = useMemo(
    () =>
      run.contexts.map(({ lane, name }) => (
        <option key={lane} value={lane}>
          {name}
        </option>
      )),
    [run],
  );
  return (
    <section class="controls" aria-label="Stepper">
      {options.length > 1 && (
        <select
          aria-label="Context"
          value={context.lane}
          onChange={(event) => goToLane(Number(event.currentTarget.value))}
        >
          {options}
        </select>
      )}
      <button type="button" onClick={back}>
        ← Back
      </button>
      <button type="button" onClick={on}>
        Step →
      </button>
      <button type="button" class="play" onClick={togglePlay}>
        {isPlaying ? "Pause" : "Play"}
      </button>
      <select aria-label="Pace" value={stepMs} onChange={(event) => setStepMs(Number(event.currentTarget.value))}>
        {PACES.map(([name, milliseconds]) => (
          <option key={name} value={milliseconds}>
            {name}
          </option>
        ))}
      </select>
      <input
        type="range"
        aria-label="Step"
        min={1}
        max={steps.length}
        value={index + 1}
        onInput={(event) => goToIndex(event.currentTarget.valueAsNumber - 1)}
      />
      <span class="count">
        {formatCount(index + 1)} of {formatCount(steps.length)}
      </span>
      <label>
        <input type="checkbox" checked={showsRuntime} onChange={() => position.showRuntime(!showsRuntime)} />
        The runtime's callbacks too
      </label>
    </section>
  );
}
