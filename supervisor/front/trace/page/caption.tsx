// Says in words what happens at a step.
import type { ComponentChildren } from "preact";
import type { Phase } from "./events.ts";
import type { Position } from "./position.ts";
import { type Callback, hasFailed, type Stop, type Wait } from "./run.ts";
import { dueTime } from "./steps.ts";
import { briefly, counted, formatDuration, listLeftOut, plainText } from "./words.ts";

const RUNS: Record<Phase, string> = {
  script: "The script runs.",
  timer: "A timer's callback runs.",
  message: "A message is delivered.",
  io: "An I/O callback runs.",
  immediate: "An immediate runs.",
  close: "A close callback runs.",
  waitAsync: "An Atomics.waitAsync is woken.",
  engine: "The engine does work of its own.",
  exit: "The loop has nothing left to do.",
  tick: "The stack is empty, so a tick runs.",
  microtask: "The stack is empty, so a microtask runs.",
};

function describeQueuing({ phase, cause, repeats, delayMs }: Wait): string {
  if (cause === "promise") return "A promise is settled, so the callback that waited for it joins the microtasks.";
  if (phase === "timer")
    return repeats ? `A timer is set for every ${delayMs} ms.` : `A timer is set for ${delayMs} ms.`;
  if (phase === "io")
    return repeats ? "A socket is opened, and the loop will watch it." : "I/O is asked for, and the script goes on.";
  if (phase === "close") return "A callback is queued for the close phase.";
  return phase === "immediate" ? "An immediate is queued." : `A ${phase} is queued.`;
}

function Link({ onClick, children }: { onClick: () => void; children: ComponentChildren }) {
  return (
    <button type="button" class="link" onClick={onClick}>
      {children}
    </button>
  );
}

/** "Queued by main.js:3. It waited 2 ms." */
function Origin({ wait, position }: { wait: Wait; position: Position }) {
  const { phase, origin, sender, cause, since, until } = wait;
  const how = {
    call: "Queued by",
    promise: "Attached to its promise by",
    repeat: "First queued by",
    runtime: "Queued by the runtime, for",
  };
  // A context mostly has the name of its file.
  const isElsewhere = sender && sender !== position.context && !origin?.file.endsWith(`/${sender.name}`);
  const where = [origin && briefly(origin), isElsewhere && `in ${sender.name}`];
  const link = where.filter(Boolean).join(" ");
  const lateness = until - dueTime(wait);
  return (
    <>
      {link && (
        <>
          {sender ? "Posted" : how[cause]}
          {sender && origin ? " by " : " "}
          <Link onClick={() => position.goToOrigin(wait)}>{link}</Link>.{" "}
        </>
      )}
      It waited <b>{formatDuration(until - since)}</b>
      {phase === "timer" && ` for a delay of ${wait.delayMs} ms`}
      {phase === "timer" && lateness > 0 && `, and is ${formatDuration(lateness)} late`}.{" "}
    </>
  );
}

function Running({ callback, position }: { callback: Callback; position: Position }) {
  const { wait, time, end, task, isUnfinished, place } = callback;
  const duration = formatDuration(end - time);
  return (
    <>
      {wait && <Origin wait={wait} position={position} />}
      {!place && "It runs only the runtime's code. "}
      {isUnfinished ? (
        <b class="bad">
          It is still running {duration} later, when{" "}
          {position.context.stop ? "the context is stopped" : "the trace ends"}.
        </b>
      ) : (
        `It takes ${duration}${task ? "" : " with its ticks and microtasks"}.`
      )}
    </>
  );
}

function Fate({ wait, position }: { wait: Wait; position: Position }) {
  const { callback, since, until } = wait;
  if (wait.fate === "waiting") return <>It is still waiting when the context ends.</>;
  const later = `${formatDuration(until - since)} later`;
  if (!callback)
    return (
      <>
        It is {wait.phase === "io" ? "closed" : "cleared"} {later}.
      </>
    );
  return (
    <>
      Its callback <Link onClick={() => position.goToCallback(position.context, callback)}>runs {later}</Link>.
    </>
  );
}

function describeStop(stop: Stop | undefined): [string, ComponentChildren] {
  if (!stop) return ["The trace ends here.", "The run was killed, or is still going on."];
  if (stop.reason === "completed") return ["The context has completed.", ""];
  const title = stop.reason === "error" ? "The context ends with an error." : `The context is ${stop.title}.`;
  return [title, <pre key="stack">{[stop.error, stop.stack].filter(Boolean).join("\n")}</pre>];
}

function describe(position: Position): [title: string, detail: ComponentChildren] {
  const { step } = position;
  switch (step.kind) {
    case "run":
      return [RUNS[step.callback.phase], <Running key="run" callback={step.callback} position={position} />];
    case "queue":
      return [describeQueuing(step.wait), <Fate key="fate" wait={step.wait} position={position} />];
    case "clear": {
      const { phase } = step.wait;
      const title =
        phase === "io" ? "A socket is closed." : `${phase === "timer" ? "A timer" : "An immediate"} is cleared.`;
      return [title, <Origin key="origin" wait={step.wait} position={position} />];
    }
    case "write": {
      const [first, ...others] = plainText(step.write.text).trim().split("\n");
      const lines = others.length > 0 ? counted(others.length + 1, "line") : "a line";
      return [
        `It prints ${lines}${step.write.isError ? " to stderr" : ""}.`,
        <samp key="text">
          {first}
          {others.length > 0 && " …"}
        </samp>,
      ];
    }
    case "post": {
      const { arrival, time } = step.post;
      if (!arrival) return ["A message is posted.", "The trace has no task that delivers it."];
      const link = `${formatDuration(Math.max(arrival[1].time - time, 0))} later in ${arrival[0].name}`;
      return [
        "A message is posted.",
        <>
          It is delivered <Link onClick={() => position.goToCallback(...arrival)}>{link}</Link>.
        </>,
      ];
    }
    case "idle":
      return ["The loop is idle.", `No callback runs for ${formatDuration(step.duration)}.`];
    case "leftOut": {
      const { stretch, leftOut } = step;
      const time =
        stretch && ` They take ${formatDuration(stretch.busy)} of ${formatDuration(stretch.end - stretch.time)}.`;
      return [
        "The page has no room for what happens here.",
        `Left out: ${listLeftOut(stretch?.tasks ?? 0, leftOut)}.${time ?? ""}`,
      ];
    }
    case "stop":
      return describeStop(step.stop);
  }
}

export function Caption({ position }: { position: Position }) {
  const { step } = position;
  const [title, detail] = describe(position);
  const isBad = step.kind === "stop" && hasFailed(position.context);
  return (
    <section
      class={`caption ${isBad ? "stopped" : (step.callback?.phase ?? "idle")}`}
      data-step={step.kind}
      aria-live="polite"
    >
      <h2>{title}</h2>
      <div>{detail}</div>
    </section>
  );
}
