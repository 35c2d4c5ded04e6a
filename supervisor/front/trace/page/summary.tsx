import { useMemo, useRef } from "preact/hooks";
import type { Position } from "./position.ts";
import { type Context, hasFailed, type Run } from "./run.ts";
import { formatBytes, formatCount, formatDuration, listLeftOut } from "./words.ts";

const COLUMNS = ["Context", "Reason", "CPU time", "Peak memory", "Tasks", "Longest task", "Worst delay"];

function Row({ context, choose }: { context: Context; choose: (context: Context) => void }) {
  const { name, isWorker, stop, leftOut } = context;
  const lost = listLeftOut(leftOut.tasks, leftOut);
  const figures = stop
    ? [
        formatDuration(stop.cpu),
        formatBytes(stop.peakBytes),
        formatCount(stop.tasks),
        formatDuration(stop.longestTask),
        formatDuration(stop.worstDelay),
      ]
    : COLUMNS.slice(2).map(() => "unknown");
  return (
    <tr>
      <th scope="row" class={isWorker ? "worker" : ""}>
        <button type="button" class="link" onClick={() => choose(context)}>
          {name}
        </button>
      </th>
      <td>
        <b class={hasFailed(context) ? "bad" : ""}>{stop?.reason ?? "unknown"}</b>
        {stop?.error && <pre>{[stop.error, stop.stack].filter(Boolean).join("\n")}</pre>}
        {lost && <p class="faint">Left out of this page: {lost}.</p>}
      </td>
      {figures.map((figure, index) => (
        <td key={index}>{figure}</td>
      ))}
    </tr>
  );
}

export function Summary({ run, position }: { run: Run; position: Position }) {
  const latest = useRef(position);
  latest.current = position;
  const rows = useMemo(() => {
    const choose = (context: Context) => {
      latest.current.goTo(context, Infinity);
      scrollTo(0, 0);
    };
    return run.contexts.map((context) => <Row key={context.lane} context={context} choose={choose} />);
  }, [run]);
  return (
    <section class="summary">
      <h2>Summary</h2>
      <table>
        <thead>
          <tr>
            {COLUMNS.map((title) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{rows}</tbody>
      </table>
      <p class="faint">
        A context's CPU time and memory include its workers'. A delay is how long a timer, an immediate or a message was
        ready before it ran. All figures count what the page leaves out, and what the tracing itself costs.
      </p>
    </section>
  );
}
