import { internal } from "../../internals.ts";

type Web = typeof import("../../../timers/timers.ts");

const timers = internal("timers");

export const startTimer: Web["startTimer"] = timers.setTimeout;
export const setTimeout: Web["setTimeout"] = timers.setTimeout;
export const clearTimeout: Web["clearTimeout"] = timers.clearTimeout;
