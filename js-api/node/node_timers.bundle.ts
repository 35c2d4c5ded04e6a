// https://nodejs.org/api/timers.html: the global functions, whose ids are numbers.
import { defineLazy, loadBuiltin } from "../lazy/lazy.ts";
import {
  clearImmediate,
  clearInterval,
  clearTimeout,
  setImmediate,
  setInterval,
  setTimeout,
} from "../timers/timers.ts";

const timers = { clearImmediate, clearInterval, clearTimeout, setImmediate, setInterval, setTimeout };
defineLazy(timers, "promises", () => loadBuiltin("node:timers/promises"));

export default timers;
