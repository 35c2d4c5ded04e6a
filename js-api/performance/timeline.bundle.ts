// https://w3c.github.io/user-timing/#extensions-performance-interface
import { DOMException } from "../errors/dom_exception.ts";
import { native } from "../native.ts";
import { type Dictionary, INTERNAL, isObject, toDomString } from "../webidl.ts";
import { PerformanceEntry, PerformanceMark, PerformanceMeasure, select, toTime } from "./entries.ts";
import { buffers, type EntryType, record } from "./observer.ts";

export { PerformanceObserver, PerformanceObserverEntryList } from "./observer.ts";
export { PerformanceEntry, PerformanceMark, PerformanceMeasure };

/** The time of the latest mark of each name. */
const markTimes = new Map<string, number>();

export function mark(name: unknown, options: unknown): PerformanceMark {
  const entry = new PerformanceMark(name, options);
  markTimes.set(entry.name, entry.startTime);
  record(entry);
  return entry;
}

/** https://w3c.github.io/user-timing/#convert-a-mark-to-a-timestamp */
function timeOf(mark: unknown): number | undefined {
  if (mark === undefined) return undefined;
  if (typeof mark === "number") return toTime(mark, "A measure's start or end");
  const time = markTimes.get(toDomString(mark));
  if (time === undefined) throw new DOMException(`There is no mark named "${mark}"`, "SyntaxError");
  return time;
}

function toMeasureOptions(startOrOptions: unknown, endMark: unknown): Dictionary {
  const end = endMark === undefined ? undefined : toDomString(endMark);
  if (!isObject(startOrOptions))
    return { start: startOrOptions == null ? undefined : toDomString(startOrOptions), end };
  const options = startOrOptions as Dictionary;
  const bounds = [options.start, options.end].filter((bound) => bound !== undefined).length;
  if (bounds === 0 && options.duration === undefined && options.detail === undefined) return { end };
  if (end !== undefined) throw new TypeError("A measure takes options or an end mark, but not both");
  if (bounds === 0) throw new TypeError("A measure's options need a start or an end");
  if (bounds === 2 && options.duration !== undefined)
    throw new TypeError("A measure cannot have a start, an end and a duration");
  return options;
}

export function measure(name: unknown, startOrOptions: unknown, endMark: unknown): PerformanceMeasure {
  const options = toMeasureOptions(startOrOptions, endMark);
  const [start, end] = [timeOf(options.start), timeOf(options.end)];
  const span = options.duration === undefined ? undefined : toTime(options.duration, "duration");
  const endTime = end ?? (span === undefined ? native.now() : (start as number) + span);
  const startTime = start ?? (span === undefined ? 0 : endTime - span);
  const fields = { name: toDomString(name), entryType: "measure", startTime, duration: endTime - startTime };
  const entry = new PerformanceMeasure(INTERNAL, fields, options.detail);
  record(entry);
  return entry;
}

/** All of the type, if `name` is undefined. */
export function clear(type: EntryType, name: unknown): void {
  const text = name === undefined ? undefined : toDomString(name);
  buffers[type] = text === undefined ? [] : buffers[type].filter((entry) => entry.name !== text);
  if (type !== "mark") return;
  if (text === undefined) markTimes.clear();
  else markTimes.delete(text);
}

export function entries(name: unknown, type: unknown): PerformanceEntry[] {
  return select([...buffers.mark, ...buffers.measure], name, type);
}
