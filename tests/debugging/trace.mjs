// Reads a trace, checks what must hold for any, and gives its parts. Cases run it with Node.js.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename } from "node:path";

const nanoseconds = (microseconds) => Math.round(microseconds * 1000);
const isStepOfTask = ({ cat }) => cat === "tick" || cat === "microtask";

export function readTrace(path = "trace.json") {
  const events = JSON.parse(readFileSync(path, "utf8")).traceEvents;
  const tracks = new Map();
  for (const { name, tid, pid, args } of events) {
    if (name === "thread_name")
      tracks.set(tid, { name: args.name, pid, slices: [], steps: [], stops: [], sources: [] });
  }
  for (const event of events) {
    const track = tracks.get(event.tid);
    assert.equal(event.pid, track.pid);
    if (event.cat === "stop") track.stops.push(event);
    if (event.name === "source") track.sources.push(event.args);
    if (event.ph === "X" || (event.ph === "i" && event.cat !== "stop")) track.steps.push(event);
    if (event.ph !== "X" || isStepOfTask(event)) continue;
    const [start, end] = [nanoseconds(event.ts), nanoseconds(event.ts) + nanoseconds(event.dur)];
    assert.ok(start >= (track.slices.at(-1)?.end ?? 0) && end > start, `${event.name} overlaps the task before it`);
    track.slices.push({ ...event, start, end, track: track.name });
  }
  const sliceAt = ({ tid, ts }) =>
    tracks.get(tid).slices.find(({ start, end }) => start <= nanoseconds(ts) && nanoseconds(ts) < end);
  for (const step of events.filter(isStepOfTask)) {
    assert.ok(nanoseconds(step.ts) + nanoseconds(step.dur) <= sliceAt(step).end, `${step.name} is outside its task`);
  }
  const starts = new Map(events.filter(({ ph }) => ph === "s").map((event) => [event.id, event]));
  const arrows = events.filter(({ ph }) => ph === "f").map((to) => [starts.get(to.id), to]);
  assert.equal(starts.size, arrows.length, "an arrow lacks an end, or shares its id");
  for (const [from, to] of arrows) assert.ok(from.ts <= to.ts, "an arrow points into the past");
  return { tracks: [...tracks.values()], arrows: arrows.map((ends) => ends.map(sliceAt)) };
}

/** Prints each different line once, sorted, with its count if `counted`. */
function printLines(lines, counted) {
  const groups = Map.groupBy(lines.sort(), (line) => line);
  for (const [line, { length }] of groups) console.log(counted ? `${length} x ${line}` : line);
}

const label = ({ track, name }) => `[${track}] ${name}`;

const lineOf = (place) => place.split(":").at(-1);

/** Such as "timer main.js:3, queued by 2". */
function describeStep({ cat, name, args: { place, queuedBy, cause, clearedBy } }) {
  if (cat === "output") return `  ${name} (line ${lineOf(place)})`;
  const parts = [
    name,
    queuedBy && `queued by ${lineOf(queuedBy)}`,
    cause,
    clearedBy && `cleared by ${lineOf(clearedBy)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

const VIEWS = {
  tasks: ({ tracks }) => {
    const named = tracks.flatMap(({ slices }) => slices).filter(({ args }) => args.place !== "");
    printLines(named.map((slice) => label(slice) + (slice.args.unfinished ? " (unfinished)" : "")));
  },
  /** Those in which the script's own code runs or would have, in their order. */
  steps: ({ tracks }) => {
    for (const { steps } of tracks) {
      const own = steps.filter(({ args }) => args.place && !args.isRuntime);
      for (const step of own.sort((first, second) => first.ts - second.ts)) console.log(describeStep(step));
    }
  },
  sources: ({ tracks }) =>
    printLines(
      tracks.flatMap(({ sources }) => sources).map(({ file, text }) => `${basename(file)}: ${text?.split("\n")[0]}`),
    ),
  arrows: ({ arrows }) =>
    printLines(
      arrows.map(([from, to]) => `${label(from)} -> ${label(to)}`),
      true,
    ),
  stops: ({ tracks }) => printLines(tracks.map(({ name, stops }) => `[${name}] ${stops.map((stop) => stop.name)}`)),
};

if (import.meta.main) for (const view of process.argv.slice(2)) VIEWS[view](readTrace());
