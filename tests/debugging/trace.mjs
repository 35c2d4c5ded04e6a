// Reads a trace, checks what must hold for any, and gives its parts. Cases run it with Node.js.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const nanoseconds = (microseconds) => Math.round(microseconds * 1000);

export function readTrace(path = "trace.json") {
  const events = JSON.parse(readFileSync(path, "utf8")).traceEvents;
  const tracks = new Map();
  for (const { name, tid, pid, args } of events) {
    if (name === "thread_name") tracks.set(tid, { name: args.name, pid, slices: [], stops: [] });
  }
  for (const event of events) {
    const track = tracks.get(event.tid);
    assert.equal(event.pid, track.pid);
    if (event.cat === "stop") track.stops.push(event);
    if (event.ph !== "X") continue;
    const [start, end] = [nanoseconds(event.ts), nanoseconds(event.ts) + nanoseconds(event.dur)];
    assert.ok(start >= (track.slices.at(-1)?.end ?? 0) && end > start, `${event.name} overlaps the task before it`);
    track.slices.push({ ...event, start, end, track: track.name });
  }
  const sliceAt = ({ tid, ts }) =>
    tracks.get(tid).slices.find(({ start, end }) => start <= nanoseconds(ts) && nanoseconds(ts) < end);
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

const VIEWS = {
  tasks: ({ tracks }) => {
    const named = tracks.flatMap(({ slices }) => slices).filter(({ args }) => args.place !== "");
    printLines(named.map((slice) => label(slice) + (slice.args.unfinished ? " (unfinished)" : "")));
  },
  arrows: ({ arrows }) =>
    printLines(
      arrows.map(([from, to]) => `${label(from)} -> ${label(to)}`),
      true,
    ),
  stops: ({ tracks }) => printLines(tracks.map(({ name, stops }) => `[${name}] ${stops.map((stop) => stop.name)}`)),
};

if (import.meta.main) for (const view of process.argv.slice(2)) VIEWS[view](readTrace());
