import { useEffect, useState } from "preact/hooks";
import { Caption } from "./caption.tsx";
import { Controls } from "./controls.tsx";
import { useKeys } from "./keys.ts";
import { Loop } from "./loop.tsx";
import { Output } from "./output.tsx";
import { usePosition } from "./position.ts";
import { isCut, type Run } from "./run.ts";
import { SourcePane } from "./source.tsx";
import { Summary } from "./summary.tsx";
import { Timeline } from "./timeline.tsx";
import { counted, listLeftOut } from "./words.ts";

const KEYS = [
  ["← →", "a step back or on. Page Up and Page Down do the same, for a presenter's remote"],
  ["Shift ← →", "a callback back or on"],
  ["Home End", "the first or last step"],
  ["Space", "play or pause"],
  ["↑ ↓", "another context, at the same moment"],
  ["Q", "the step that queued this callback"],
  ["R", "show or hide the runtime's own callbacks"],
  ["W S", "zoom the timeline, as the wheel does"],
  ["A D", "pan it, as dragging does"],
  ["Z 0", "zoom to this task, or show the whole run"],
  ["T", "light or dark"],
];

function ThemeButton() {
  const [isDark, setDark] = useState(() => matchMedia("(prefers-color-scheme: dark)").matches);
  const toggle = () => {
    document.documentElement.style.colorScheme = isDark ? "light" : "dark";
    setDark(!isDark);
  };
  useKeys({ t: toggle });
  useEffect(() => {
    matchMedia("(prefers-color-scheme: dark)").onchange = ({ matches }) => {
      document.documentElement.style.colorScheme = "";
      setDark(matches);
    };
  }, []);
  return (
    <button type="button" onClick={toggle}>
      {isDark ? "Light" : "Dark"}
    </button>
  );
}

function LeftOutNotice({ run }: { run: Run }) {
  const total = { tasks: 0, callbacks: 0, writes: 0, others: 0 };
  for (const { leftOut } of run.contexts.filter(isCut)) {
    for (const what of Object.keys(total) as (keyof typeof total)[]) total[what] += leftOut[what];
  }
  const contexts = run.contextsLeftOut > 0 ? counted(run.contextsLeftOut, "later context") : "";
  const list = [listLeftOut(total.tasks, total), contexts].filter(Boolean).join(", ");
  return list ? <p class="notice">To stay small, this page leaves out {list}.</p> : null;
}

export function App({ run }: { run: Run }) {
  const position = usePosition(run);
  return (
    <>
      <div class="screen">
        <Timeline run={run} position={position}>
          <details class="keys">
            <summary>Keys</summary>
            <dl>
              {KEYS.map(([keys, meaning]) => (
                <div key={keys}>
                  <dt>{keys}</dt>
                  <dd>{meaning}</dd>
                </div>
              ))}
            </dl>
          </details>
          <ThemeButton />
        </Timeline>
        <LeftOutNotice run={run} />
        <Controls run={run} position={position} />
        <Caption position={position} />
        <div class="panes">
          <SourcePane position={position} />
          <Loop position={position} />
          <Output position={position} />
        </div>
      </div>
      <Summary run={run} position={position} />
    </>
  );
}
