// Draws one context. However many tasks are in view, it makes no more shapes than the width has room for.
import type { ComponentChild } from "preact";
import { type Arrow, type Callback, type Context, countUpTo, hasFailed, MILLISECOND } from "./run.ts";
import { formatDuration, nameOf, plainText } from "./words.ts";
import type { Scale } from "./zoom.ts";

/** The rows of a lane, in units of the font's size. */
export const ROWS = { height: 3, task: [0.25, 1.6], step: [1.68, 2.0], output: [2.15, 2.75] } as const;

/** A task this long is a stall that a user would notice. */
const LONG_TASK = 100 * MILLISECOND;
/** Tasks that are too short to see are lines of this width, and this far apart, so that they never look like one. */
const [THINNEST, SPACING] = [2.5, 5];
/** The width of a letter of a label. */
const LETTER = 0.5;

export interface View {
  x: Scale;
  width: number;
  /** The font's size. */
  unit: number;
}

function inView<T extends { time: number }>(items: T[], { x, width }: View): T[] {
  return items.slice(Math.max(countUpTo(items, x.invert(0)) - 1, 0), countUpTo(items, x.invert(width)));
}

function span({ time, end }: { time: number; end: number }, { x, width }: View): [left: number, width: number] {
  const left = Math.max(x(time), -SPACING);
  return [left, Math.min(x(end), width + SPACING) - left];
}

function fit(text: string, room: number, { unit }: View): string {
  const letters = Math.floor(room / (LETTER * unit));
  if (letters < 6) return "";
  return text.length <= letters ? text : `${text.slice(0, letters - 1)}…`;
}

const box = (left: number, width: number, [top, bottom]: readonly [number, number], { unit }: View): string =>
  `M${left.toFixed(1)} ${top * unit}h${width.toFixed(1)}V${bottom * unit}H${left.toFixed(1)}z`;

/** One path for each phase. The script's own callbacks lie on top. */
function bars(callbacks: Callback[], row: readonly [number, number], view: View): ComponentChild[] {
  const paths = new Map<string, { shape: string; free: number; isOwn: boolean }>();
  for (const callback of callbacks) {
    const [left, width] = span(callback, view);
    const { phase, isOwn } = callback;
    const style = isOwn ? phase : `${phase} runtime`;
    const path = paths.get(style) ?? { shape: "", free: -Infinity, isOwn };
    paths.set(style, path);
    if (width < 0 || (width < SPACING && left < path.free)) continue;
    path.shape += box(left, Math.max(width - 1, THINNEST), row, view);
    path.free = left + Math.max(width, SPACING);
  }
  return [...paths]
    .sort((first, second) => Number(first[1].isOwn) - Number(second[1].isOwn))
    .map(([style, { shape }]) => <path key={style} class={`bar ${style}`} d={shape} />);
}

function label(task: Callback, view: View): ComponentChild {
  const [left, width] = span(task, view);
  const duration = task.end - task.time;
  const isLong = duration >= LONG_TASK;
  if (width < (isLong ? SPACING : 3 * view.unit)) return undefined;
  const full = `${nameOf(task)} holds the loop for ${formatDuration(duration)}`;
  const text =
    isLong && fit(full, width - view.unit, view) === full ? full : fit(nameOf(task), width - view.unit / 2, view);
  return (
    <g key={task.time}>
      {isLong && <path class="stalled" d={box(left, width - 1, ROWS.task, view)} />}
      <text class="label" x={Math.max(left, 0) + 0.4 * view.unit} y={1.2 * view.unit}>
        {text}
      </text>
    </g>
  );
}

/** Tasks that the trace had no room for, and the rest of a task's ticks and microtasks. */
function leftOut(context: Context, view: View): ComponentChild {
  const comb = (stretch: { time: number; end: number }, row: readonly [number, number]) => {
    const [left, width] = span(stretch, view);
    return width < 0 ? "" : box(left, Math.max(width, THINNEST), row, view);
  };
  const tasks = inView(context.stretches, view).map((stretch) => comb(stretch, ROWS.task));
  const steps = inView(context.tasks, view)
    .filter((task) => task.leftOut?.callbacks)
    .map(({ time, end }) => {
      const kept = context.callbacks.findLast((step) => step.time < end && !step.isUnfinished);
      return comb({ time: kept?.task?.time === time ? kept.end : time, end }, ROWS.step);
    });
  return <path class="left-out" d={[...tasks, ...steps].join("")} />;
}

function writes(context: Context, view: View): ComponentChild[] {
  const { x, unit } = view;
  const marks: { left: number; text: string; isError: boolean }[] = [];
  for (const { time, text, isError } of inView(context.writes, view)) {
    const left = x(time);
    if (left >= (marks.at(-1)?.left ?? -SPACING) + SPACING) marks.push({ left, text, isError });
  }
  const [top, bottom] = [ROWS.output[0] * unit, ROWS.output[1] * unit];
  return marks.map(({ left, text, isError }, index) => (
    <g key={left} class={isError ? "write bad" : "write"}>
      <path d={`M${left} ${top}L${left + 0.25 * unit} ${bottom}h${-0.5 * unit}z`} />
      <text x={left + 0.45 * unit} y={bottom}>
        {fit(plainText(text).trim().split("\n")[0] ?? "", (marks[index + 1]?.left ?? view.width) - left - unit, view)}
      </text>
    </g>
  ));
}

function stopMark(context: Context, { x, width, unit }: View): ComponentChild {
  const { stop } = context;
  if (!stop || x(stop.time) < -width || x(stop.time) > width) return undefined;
  return (
    <g class={hasFailed(context) ? "stop bad" : "stop"} transform={`translate(${x(stop.time) + 3})`}>
      <title>{[stop.title, stop.error, stop.stack].filter(Boolean).join("\n")}</title>
      <path d={`M0 ${0.1 * unit}V${2 * unit}`} />
      <text x={0.4 * unit} y={1.2 * unit}>
        {stop.title}
      </text>
    </g>
  );
}

export function drawLane(context: Context, view: View): ComponentChild {
  const tasks = inView(context.tasks, view);
  const steps = inView(context.callbacks, view).filter(({ task }) => task);
  const [left, width] = span({ time: context.start, end: context.end }, view);
  return (
    <g key={context.lane} class="lane" transform={`translate(0 ${context.lane * ROWS.height * view.unit})`}>
      {width > 0 && <path class="bar idle" d={box(left, width, ROWS.task, view)} />}
      {leftOut(context, view)}
      {bars(tasks, ROWS.task, view)}
      {bars(steps, ROWS.step, view)}
      {tasks.map((task) => label(task, view))}
      {writes(context, view)}
      {stopMark(context, view)}
    </g>
  );
}

/** The line and the head of an arrow, as one path. */
export function arrowShape({ from, posted, to, time }: Arrow, { x, width, unit }: View): string {
  const [top, bottom] = ROWS.task;
  const isDown = to.lane >= from.lane;
  const rowOf = ({ lane }: Context, row: number) => (lane * ROWS.height + row) * unit;
  const clamp = (time: number) => Math.max(-width, Math.min(x(time), 2 * width)).toFixed(1);
  const [left, right] = [clamp(posted), clamp(time)];
  const [start, end] =
    from === to
      ? [rowOf(to, bottom), rowOf(to, bottom)]
      : [rowOf(from, isDown ? bottom : top), rowOf(to, isDown ? top : bottom)];
  // It arrives upright, from above or from below.
  const side = from !== to && isDown ? -1 : 1;
  const bend = end + side * unit * (from === to ? 1 : 0.9);
  const head = `m${-0.22 * unit} ${side * 0.4 * unit}L${right} ${end}l${0.22 * unit} ${side * 0.4 * unit}`;
  return `M${left} ${start}C${left} ${from === to ? bend : start - side * unit * 0.9} ${right} ${bend} ${right} ${end}${head}`;
}

/** Those with an end in the lanes in view. Of many between the same two, it draws as many as can be told apart. */
export function drawArrows(arrows: Arrow[], [first, last]: [number, number], view: View): ComponentChild {
  const free = new Map<string, number>();
  let shape = "";
  for (const arrow of arrows) {
    const { from, to, posted, time } = arrow;
    const right = view.x(time);
    if (right < 0 || view.x(posted) > view.width) continue;
    if ([from, to].every(({ lane }) => lane < first || lane > last)) continue;
    const pair = [from, to].map(({ lane }) => Math.max(first - 1, Math.min(lane, last + 1))).join();
    if (Math.min(right, view.width) < (free.get(pair) ?? -Infinity)) continue;
    free.set(pair, Math.min(right, view.width) + view.unit);
    shape += arrowShape(arrow, view);
  }
  return <path class="arrows" d={shape} />;
}
