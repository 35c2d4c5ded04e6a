import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./timeline.bundle.ts")>("timeline", [
  "PerformanceEntry",
  "PerformanceMark",
  "PerformanceMeasure",
  "PerformanceObserver",
  "PerformanceObserverEntryList",
]);
