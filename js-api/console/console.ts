// https://console.spec.whatwg.org/, with the formatting of Node.js.

import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { job } from "../global/job.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { isObject, toDomString } from "../webidl.ts";
import { formatWithOptions, inspect } from "./inspect.ts";

const counts = new Map<string, number>();
const startTimes = new Map<string, number>();
let indent = "";

function hasColors(stream: Stream): boolean {
  return stream === Stream.Out ? job.colorOut : job.colorErr;
}

function print(stream: Stream, text: string, level?: string): void {
  native.print(stream, indent === "" ? `${text}\n` : `${indent}${text.replaceAll("\n", `\n${indent}`)}\n`, level);
}

/** Strings and numbers, which are most of what is logged, without the cost of `inspect`. */
function formatSimply(data: unknown[], colors: boolean): string | undefined {
  let text = "";
  for (let i = 0; i < data.length; i++) {
    const item = data[i];
    if (typeof item === "string") {
      if (i === 0 && data.length > 1 && item.includes("%")) return undefined;
    } else if (colors || (typeof item !== "boolean" && typeof item !== "number") || Object.is(item, -0)) {
      return undefined;
    }
    text = i === 0 ? `${item}` : `${text} ${item}`;
  }
  return text;
}

function format(stream: Stream, data: unknown[]): string {
  const colors = hasColors(stream);
  return formatSimply(data, colors) ?? formatWithOptions({ colors }, ...data);
}

function log(stream: Stream, data: unknown[], level?: string): void {
  print(stream, format(stream, data), level);
}

function formatDuration(ms: number): string {
  if (ms < 1000) return `${Number(ms.toFixed(3))}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(3)}s`;
  const seconds = ((ms % 60_000) / 1000).toFixed(3).padStart(6, "0");
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes}:${seconds} (m:ss.mmm)`;
  return `${Math.floor(minutes / 60)}:${`${minutes % 60}`.padStart(2, "0")}:${seconds} (h:mm:ss.mmm)`;
}

function logTime(label: string, method: string, data: unknown[]): void {
  const start = startTimes.get(label);
  if (start === undefined) print(Stream.Err, `Warning: No such label '${label}' for console.${method}()`);
  else log(Stream.Out, ["%s: %s", label, formatDuration(native.now() - start), ...data]);
}

function group(...data: unknown[]): void {
  if (data.length > 0) log(Stream.Out, data);
  indent += "  ";
}

const methods = {
  log: (...data: unknown[]) => log(Stream.Out, data),
  info: (...data: unknown[]) => log(Stream.Out, data, "info"),
  debug: (...data: unknown[]) => log(Stream.Out, data, "debug"),
  dirxml: (...data: unknown[]) => log(Stream.Out, data),
  warn: (...data: unknown[]) => log(Stream.Err, data, "warn"),
  error: (...data: unknown[]) => log(Stream.Err, data),
  group,
  groupCollapsed: group,

  groupEnd(): void {
    indent = indent.slice(2);
  },

  dir(item: unknown = undefined, options: object = {}): void {
    print(Stream.Out, inspect(item, { customInspect: false, colors: hasColors(Stream.Out), ...options }));
  },

  table(data: unknown = undefined, columns: unknown = undefined): void {
    if (columns !== undefined && !Array.isArray(columns)) throw new TypeError("The columns must be an array");
    const { formatTable } = loadBundle<typeof import("./table.bundle.ts")>("table");
    if (isObject(data)) print(Stream.Out, formatTable(data, columns?.map(toDomString), hasColors(Stream.Out)));
    else log(Stream.Out, [data]);
  },

  trace(...data: unknown[]): void {
    const trace = { name: "Trace", message: format(Stream.Err, data), stack: "" };
    Error.captureStackTrace(trace);
    print(Stream.Err, `${trace.stack}`);
  },

  assert(condition: unknown = false, ...data: unknown[]): void {
    if (condition) return;
    const heading = typeof data[0] === "string" ? `Assertion failed: ${data.shift()}` : "Assertion failed";
    log(Stream.Err, [heading, ...data]);
  },

  count(label: unknown = "default"): void {
    const name = toDomString(label);
    counts.set(name, (counts.get(name) ?? 0) + 1);
    print(Stream.Out, `${name}: ${counts.get(name)}`);
  },

  countReset(label: unknown = "default"): void {
    const name = toDomString(label);
    if (!counts.delete(name)) print(Stream.Err, `Warning: Count for '${name}' does not exist`);
  },

  time(label: unknown = "default"): void {
    const name = toDomString(label);
    if (startTimes.has(name)) print(Stream.Err, `Warning: Label '${name}' already exists for console.time()`);
    else startTimes.set(name, native.now());
  },

  timeLog(label: unknown = "default", ...data: unknown[]): void {
    logTime(toDomString(label), "timeLog", data);
  },

  timeEnd(label: unknown = "default"): void {
    const name = toDomString(label);
    logTime(name, "timeEnd", []);
    startTimes.delete(name);
  },

  /** A script may not move the cursor. */
  clear(): void {},
};

// V8's own console object has the right shape, and the methods that only a debugger answers.
const { console } = globalThis as unknown as { console: Record<string, unknown> };
const engineMethods = { ...console };
Object.assign(console, methods);

export type JoinMethods = (first: unknown, second: unknown) => unknown;

/** Has each method also call V8's own, which tells a debugger. */
export function shareConsole(join: JoinMethods): void {
  for (const [name, method] of Object.entries(methods)) console[name] = join(engineMethods[name], method);
}
