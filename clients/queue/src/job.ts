// What a job and its result look like in the queue.
import type { Limits } from "bulkhead";

/** Some of a sandbox's limits. */
export interface JobLimits extends Pick<Limits, "cpuMs" | "wallMs" | "memoryMb" | "outputBytes" | "valueBytes"> {
  cpuMs: number;
  wallMs: number;
  memoryMb: number;
  outputBytes: number;
  /** Of the value as JSON, and of the input. */
  valueBytes: number;
}

/** Tighter than a sandbox's own: a job holds a slot while it runs, and the queue keeps its result in memory. */
export const DEFAULT_LIMITS: Readonly<JobLimits> = {
  cpuMs: 5000,
  wallMs: 30_000,
  memoryMb: 128,
  outputBytes: 64 << 10,
  valueBytes: 1 << 20,
};

export interface JobData {
  /** The body of an async function, which sees the global `input`. */
  code: string;
  input?: unknown;
  /** Each is capped by the worker's, which also stands in for one that is left out. */
  limits?: Partial<JobLimits>;
  /** Runs it on Node.js itself. By default it is of the kind that the worker's `sandbox` option says. */
  node?: boolean;
}

export interface Failure {
  ok: false;
  /** A sandbox's reason, or `invalid` for a job that is malformed. */
  reason: string;
  error: { name: string; message: string; stack?: string };
}

export type Answer = { ok: true; value?: unknown } | Failure;

export type JobResult = Answer & {
  logs: { level: string; text: string }[];
  usage: { cpuMs: number; wallMs: number; peakBytes: number };
};

function checkFields(what: string, value: unknown, names: string[]): asserts value is Record<string, unknown> {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new TypeError(`${what} must be an object`);
  }
  const stranger = Object.keys(value).find((name) => !names.includes(name));
  if (stranger !== undefined) {
    throw new TypeError(`${what} can have ${names.join(", ")}, and not ${JSON.stringify(stranger.slice(0, 80))}`);
  }
}

/** The limits that are given, without those that are undefined. Throws a TypeError. */
export function readLimits(limits: unknown = {}): Partial<JobLimits> {
  checkFields("limits", limits, Object.keys(DEFAULT_LIMITS));
  const given = Object.entries(limits).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!(typeof value === "number" && value > 0)) throw new TypeError(`limits.${name} must be a number above zero`);
    if (name === "memoryMb" && value < 4) throw new TypeError("limits.memoryMb must be at least 4");
  }
  return Object.fromEntries(given);
}

/** Throws a TypeError. */
export function readJob(data: unknown, caps: JobLimits): JobData & { limits: JobLimits } {
  checkFields("a job's data", data, ["code", "input", "limits", "node"]);
  if (typeof data.code !== "string") throw new TypeError("a job's code must be a string");
  if (data.node !== undefined && typeof data.node !== "boolean")
    throw new TypeError("a job's node must be true or false");
  const limits = { ...caps };
  for (const [name, value] of Object.entries(readLimits(data.limits)) as [keyof JobLimits, number][]) {
    limits[name] = Math.min(value, caps[name]);
  }
  return { code: data.code, input: data.input, limits, node: data.node };
}
