import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useKeys } from "./keys.ts";
import { arrowShape, drawArrows, drawLane, ROWS, type View } from "./lane.tsx";
import type { Position } from "./position.ts";
import { type Callback, type Context, countUpTo, isCut, MILLISECOND, type Run } from "./run.ts";
import { formatDuration, nameOf } from "./words.ts";
import { useZoom } from "./zoom.ts";

const LEGEND = ["script", "timer", "io", "message", "immediate", "close", "tick", "microtask", "idle"];
/** In units of the font's size. */
const [END_MARGIN, TICK_SPACING] = [11.5, 7];
/** How near a pointer must come, in pixels. */
const REACH = 6;

function useSize(plot: RefObject<Element | null>, frame: RefObject<Element | null>) {
  const [size, setSize] = useState({ width: 1000, height: 300, unit: 16 });
  useLayoutEffect(() => {
    const [svg, lanes] = [plot.current, frame.current] as [Element, Element];
    const measure = () =>
      setSize({
        width: svg.clientWidth,
        height: lanes.clientHeight,
        unit: Number.parseFloat(getComputedStyle(svg).fontSize),
      });
    measure();
    new ResizeObserver(measure).observe(lanes);
  }, []);
  return size;
}

function Axis({ run, view: { x, width, unit } }: { run: Run; view: View }) {
  const since = x
    .copy()
    .domain([x.invert(0) - run.start, x.invert(width) - run.start])
    .range([0, width]);
  const ticks = since
    .ticks(width / (TICK_SPACING * unit))
    .filter((tick) => tick >= 0 && since(tick) < width - 4 * unit);
  const [size, name] =
    (ticks[1] ?? 0) - (ticks[0] ?? 0) >= 100 * MILLISECOND && (ticks.at(-1) ?? 0) >= 2e9
      ? [1e9, "s"]
      : [MILLISECOND, "ms"];
  return (
    <svg class="axis" aria-hidden="true">
      {ticks.map((tick) => (
        <g key={tick} transform={`translate(${since(tick)})`}>
          <path d={`M0 ${0.2 * unit}V${2 * unit}`} />
          <text x={0.3 * unit} y={0.95 * unit}>
            {tick / size} {name}
          </text>
        </g>
      ))}
    </svg>
  );
}

/** The one under the pointer, or else the nearest within reach. The script's own come first. */
function nearest(callbacks: Callback[], left: number, { x }: View): Callback | undefined {
  const around = callbacks.slice(
    Math.max(countUpTo(callbacks, x.invert(left - REACH)) - 1, 0),
    countUpTo(callbacks, x.invert(left + REACH)),
  );
  const distance = ({ time, end }: Callback) => Math.max(x(time) - left, left - x(end), 0);
  const rank = (callback: Callback) => distance(callback) + (callback.isOwn ? 0 : REACH);
  return around
    .filter((callback) => distance(callback) <= REACH)
    .sort((first, second) => rank(first) - rank(second))[0];
}

/** The step's place in the run, and the arrow of the message that it delivers. */
function Cursor({ position: { context, step }, view }: { position: Position; view: View }) {
  const { x, unit, width } = view;
  const { sender, since } = step.callback?.wait ?? {};
  const left = Math.max(-unit, Math.min(x(step.time), width + unit));
  const top = context.lane * ROWS.height * unit;
  return (
    <g class="cursor">
      <line x1={left} x2={left} y1={0} y2="100%" />
      <path d={`M${left - 0.35 * unit} ${top}h${0.7 * unit}l${-0.35 * unit} ${0.5 * unit}z`} />
      {sender && since !== undefined && step.callback && (
        <path
          class="arrows"
          d={arrowShape({ from: sender, posted: since, to: context, time: step.callback.time }, view)}
        />
      )}
    </g>
  );
}

/** The children are further buttons for its top row. */
export function Timeline({ run, position, children }: { run: Run; position: Position; children: ComponentChildren }) {
  const { context, step } = position;
  const plot = useRef<SVGSVGElement>(null);
  const frame = useRef<HTMLDivElement>(null);
  const { width, height, unit } = useSize(plot, frame);
  const zoom = useZoom(plot, run, width, END_MARGIN * unit);
  const view = useMemo(() => ({ x: zoom.x, width, unit }), [zoom.x, width, unit]);
  const [hint, setHint] = useState("");

  const laneHeight = ROWS.height * unit;
  const [first, setFirst] = useState(0);
  const last = first + Math.ceil(height / laneHeight);
  const lanes = run.contexts.slice(first, last + 1);
  const drawing = useMemo(
    () => [lanes.map((lane) => drawLane(lane, view)), drawArrows(run.arrows, [first, last], view)],
    [view, first, last],
  );

  useLayoutEffect(() => {
    if (zoom.x(step.time) < 0 || zoom.x(step.time) > width) zoom.centreOn(step.time);
  }, [step]);
  useLayoutEffect(() => {
    const lanes = frame.current as HTMLElement;
    const top = context.lane * laneHeight;
    lanes.scrollTop = Math.min(top, Math.max(lanes.scrollTop, top + laneHeight - lanes.clientHeight));
  }, [context]);

  const zoomIn = () => zoom.scaleBy(2, step.time);
  const zoomOut = () => zoom.scaleBy(0.5, step.time);
  const zoomToTask = () => {
    const task = step.callback?.task ?? step.callback;
    if (task) zoom.show(task.time, task.end);
  };
  useKeys({
    w: zoomIn,
    "+": zoomIn,
    s: zoomOut,
    "-": zoomOut,
    a: () => zoom.panBy(-0.2),
    d: () => zoom.panBy(0.2),
    z: zoomToTask,
    0: zoom.showAll,
  });

  const pointedAt = ({ clientX, clientY }: MouseEvent): [Context | undefined, Callback | undefined, number] => {
    const bounds = (plot.current as Element).getBoundingClientRect();
    const [left, down] = [clientX - bounds.left, (clientY - bounds.top) / unit];
    const lane = run.contexts[Math.floor(down / ROWS.height)];
    const row = down % ROWS.height;
    const candidates =
      row < ROWS.task[1] ? lane?.tasks : row < ROWS.output[0] ? lane?.callbacks.filter(({ task }) => task) : [];
    return [lane, nearest(candidates ?? [], left, view), zoom.x.invert(left + REACH)];
  };
  const onClick = (event: MouseEvent) => {
    const [lane, callback, time] = pointedAt(event);
    if (lane && callback) position.goToCallback(lane, callback);
    else if (lane) position.goTo(lane, time);
  };
  const onPointerMove = (event: MouseEvent) => {
    const [, callback] = pointedAt(event);
    setHint(callback ? `${nameOf(callback)}, ${formatDuration(callback.end - callback.time)}` : "");
  };

  return (
    <section class="timeline" aria-label="Timeline">
      <header>
        <ul class="legend">
          {[...LEGEND, ...(run.contexts.some(isCut) ? ["left out"] : [])].map((name) => (
            <li key={name} class={name.replace(" ", "-")}>
              {name === "io" ? "I/O" : name}
            </li>
          ))}
        </ul>
        <button type="button" onClick={zoomIn} aria-label="Zoom in">
          +
        </button>
        <button type="button" onClick={zoomOut} aria-label="Zoom out">
          −
        </button>
        <button type="button" onClick={zoomToTask}>
          This task
        </button>
        <button type="button" onClick={zoom.showAll}>
          Whole run
        </button>
        {children}
      </header>
      <Axis run={run} view={view} />
      <div
        class="lanes"
        ref={frame}
        onScroll={(event) => setFirst(Math.floor(event.currentTarget.scrollTop / laneHeight))}
      >
        <div class="names" style={{ height: `${run.contexts.length * laneHeight}px` }}>
          {lanes.map((lane) => (
            <button
              key={lane.lane}
              type="button"
              class={lane.isWorker ? "worker" : ""}
              style={{ top: `${lane.lane * laneHeight}px`, height: `${laneHeight}px` }}
              title={lane.name}
              aria-pressed={lane === context}
              onClick={() => position.goTo(lane, step.time)}
            >
              {lane.name}
            </button>
          ))}
        </div>
        {/* biome-ignore lint/a11y/useKeyWithClickEvents: the stepper's keys reach all that a click does */}
        <svg
          class="plot"
          ref={plot}
          height={run.contexts.length * laneHeight}
          onClick={onClick}
          onPointerMove={onPointerMove}
          aria-label="The tasks of each context"
        >
          <title>{hint}</title>
          <defs>
            <pattern id="comb" width={5} height={5} patternUnits="userSpaceOnUse">
              <rect width={2.5} height={5} />
            </pattern>
          </defs>
          <rect class="chosen" y={context.lane * laneHeight} width="100%" height={laneHeight} />
          {drawing}
          <Cursor position={position} view={view} />
        </svg>
      </div>
    </section>
  );
}
