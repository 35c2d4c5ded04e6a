// https://w3c.github.io/hr-time/#sec-performance
import { EventTarget } from "../events/event_target.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { defineInterface, INTERNAL, requireArguments, requireInternal, toDomString } from "../webidl.ts";

let timeOrigin: number | undefined;

const timeline = () => loadBundle<typeof import("../performance/timeline.bundle.ts")>("timeline");

export class Performance extends EventTarget {
  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
  }

  now(): number {
    return native.now();
  }

  get timeOrigin(): number {
    timeOrigin ??= native.timeOrigin();
    return timeOrigin;
  }

  mark(name: unknown, options: unknown = undefined): object {
    requireArguments(arguments.length, 1, "performance.mark");
    return timeline().mark(name, options);
  }

  measure(name: unknown, startOrOptions: unknown = undefined, endMark: unknown = undefined): object {
    requireArguments(arguments.length, 1, "performance.measure");
    return timeline().measure(name, startOrOptions, endMark);
  }

  clearMarks(name: unknown = undefined): void {
    timeline().clear("mark", name);
  }

  clearMeasures(name: unknown = undefined): void {
    timeline().clear("measure", name);
  }

  getEntries(): object[] {
    return timeline().entries(undefined, undefined);
  }

  getEntriesByType(type: unknown): object[] {
    return timeline().entries(undefined, toDomString(type));
  }

  getEntriesByName(name: unknown, type: unknown = undefined): object[] {
    return timeline().entries(toDomString(name), type);
  }

  toJSON(): object {
    return { timeOrigin: this.timeOrigin };
  }
}

defineInterface({ Performance }, ["timeOrigin"]);

export const performance = new Performance(INTERNAL);
