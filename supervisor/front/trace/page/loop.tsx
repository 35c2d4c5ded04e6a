// The loop's phase and its queues, at a step.
import type { Phase } from "./events.ts";
import type { Position } from "./position.ts";
import type { Wait } from "./run.ts";
import { dueTime, QUEUES, queueAt, type Step } from "./steps.ts";
import { briefly, formatCount, formatDuration } from "./words.ts";

const MOST_LISTED = 3;

/** As libuv and Node.js name them, with the tasks that each runs. */
const TURN: [name: string, phases: Phase[]][] = [
  ["timers", ["timer"]],
  ["poll", ["io", "message", "waitAsync", "engine"]],
  ["check", ["immediate"]],
  ["close", ["close"]],
];

function Phases({ step }: { step: Step }) {
  const { phase } = step.callback?.task ?? step.callback ?? {};
  const item = (name: string, isNow: boolean) => (
    <li key={name} class={isNow ? (phase ?? "idle") : ""} aria-current={isNow ? "step" : undefined}>
      {name}
    </li>
  );
  return (
    <ol class="phases" aria-label="The loop's phase">
      {item("script", phase === "script")}
      {TURN.map(([name, phases]) =>
        item(name, phase ? phases.includes(phase) : name === "poll" && step.kind === "idle"),
      )}
      {item("end", phase === "exit" || step.kind === "stop")}
    </ol>
  );
}

function noteOn(wait: Wait, time: number): string {
  if (wait.phase === "timer") {
    const left = dueTime(wait) - time;
    return left > 0 ? `in ${formatDuration(left)}` : "due";
  }
  if (wait.phase === "close") return "closing";
  if (wait.phase === "io") return wait.repeats ? "socket" : "request";
  return wait.sender ? `from ${wait.sender.name}` : "";
}

function Entry({ wait, position }: { wait: Wait; position: Position }) {
  const { step, context } = position;
  const { callback } = wait;
  const place = wait.phase === "io" || wait.sender ? (wait.origin ?? wait.place) : (wait.place ?? wait.origin);
  const code = wait.isOwn || wait.cause !== "runtime" ? place?.source?.lines[place.line - 1]?.trim().slice(0, 100) : "";
  const note = noteOn(wait, step.time);
  const isNew = step.kind === "queue" && step.wait === wait;
  return (
    <li class={`${wait.phase}${wait.isOwn ? "" : " runtime"}${isNew ? " new" : ""}`}>
      <button
        type="button"
        title={place && briefly(place)}
        onClick={() => (callback ? position.goToCallback(context, callback) : position.goToOrigin(wait))}
      >
        {place && <b>{place.line}</b>}
        <code>{code || (wait.isOwn && place ? briefly(place) : "the runtime's")}</code>
        {note && <i>{note}</i>}
      </button>
    </li>
  );
}

function Queue({ title, phases, position }: { title: string; phases: Phase[]; position: Position }) {
  const { waits, unknown } = queueAt(position.context, phases, position.step);
  const shown = waits.filter(({ isOwn }) => isOwn || position.showsRuntime);
  const more = Math.max(shown.length - MOST_LISTED, 0) + unknown;
  const unlisted = phases.includes("message") ? "or more, never delivered" : "that the page leaves out";
  return (
    <div class={`queue ${phases[0]}`} data-queue={title}>
      <h4>{title}</h4>
      <ol>
        {shown.slice(0, MOST_LISTED).map((wait) => (
          <Entry key={wait} wait={wait} position={position} />
        ))}
        {more > 0 && (
          <li class="faint">
            {shown.length > 0 ? `and ${formatCount(more)} more` : `${formatCount(more)} ${unlisted}`}
          </li>
        )}
      </ol>
    </div>
  );
}

export function Loop({ position }: { position: Position }) {
  return (
    <section class="pane loop" aria-label="The event loop">
      <Phases step={position.step} />
      <div class="scrolls">
        {QUEUES.map(([title, phases]) => (
          <Queue key={title} title={title} phases={phases} position={position} />
        ))}
      </div>
    </section>
  );
}
