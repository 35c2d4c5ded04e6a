// The part of Node's `process` that a sandbox can honestly have.
import { job } from "../global/job.ts";
import { lazyPrototype, loadBundle } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { nextTick } from "../timers/timers.ts";
import { ending, exit } from "./exit.ts";
import { EMITTER_METHODS, standardStreams } from "./stdio.ts";

const SECOND = 1_000_000_000n;

const rest = () => loadBundle<typeof import("../node/node_process.bundle.ts")>("node_process");

let argv: string[] | undefined;

function toExitCode(code: unknown): number | undefined {
  if (code === undefined || code === null) return undefined;
  const number = typeof code === "string" && code !== "" ? Number(code) : code;
  if (!Number.isInteger(number)) throw new TypeError("An exit code must be a whole number");
  return (number as number) | 0;
}

function hrtime([seconds, nanoseconds]: [number, number] = [0, 0]): [number, number] {
  const time = native.monotonicNanoseconds() - BigInt(seconds) * SECOND - BigInt(nanoseconds);
  return [Number(time / SECOND), Number(time % SECOND)];
}

export const process = {
  __proto__: lazyPrototype("node_process", EMITTER_METHODS),
  get argv(): string[] {
    argv ??= ["bulkhead", job.path || job.url, ...job.args];
    return argv;
  },
  set argv(value: string[]) {
    argv = value;
  },
  get exitCode(): number | undefined {
    return ending.code;
  },
  set exitCode(code: unknown) {
    ending.code = toExitCode(code);
  },
  env: {},
  /** Without `node`, so that libraries take their web path. */
  versions: {},
  version: "",
  /** As bundlers set it. Some libraries take a `nextTick` without it for Node.js. */
  browser: true,
  execArgv: [],
  platform: "linux",
  stdout: standardStreams[0],
  stderr: standardStreams[1],
  cwd: (): string => job.cwd,
  emitWarning: (text: unknown, kind?: string, code?: string): void => rest().emitWarning(text, kind, code),
  exit: (code: unknown = undefined): never => exit(toExitCode(code)),
  hrtime: Object.assign(hrtime, { bigint: () => native.monotonicNanoseconds() }),
  memoryUsage: (): object => rest().memoryUsage(),
  nextTick,
  uptime: (): number => native.now() / 1000,
};
