import { useLayoutEffect, useRef } from "preact/hooks";
import type { Position } from "./position.ts";
import { countUpTo } from "./run.ts";
import { counted, plainText } from "./words.ts";

const MOST_SHOWN = 200;

export function Output({ position: { context, step } }: { position: Position }) {
  const count = countUpTo(context.writes, step.time);
  const first = Math.max(count - MOST_SHOWN, 0);
  const view = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => view.current?.scrollTo(0, view.current.scrollHeight), [context, count]);
  return (
    <section class={`pane output ${step.callback?.phase ?? "idle"}`} aria-label="Output">
      <h3>Output so far</h3>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div class="scrolls" ref={view} tabIndex={0}>
        {first > 0 && <p class="faint">Step back for the {counted(first, "piece")} before this.</p>}
        <pre>
          {context.writes.slice(first, count).map(({ time, text, isError }) => (
            <samp key={time} class={`${isError ? "bad" : ""}${time === step.time ? " current" : ""}`}>
              {plainText(text)}
            </samp>
          ))}
        </pre>
      </div>
    </section>
  );
}
