import type { ReasonName } from "./vocabulary.capnp.ts";

/** Why a sandbox, a call or a program ended. */
export type Reason = ReasonName;

/** The limits that one call can set for itself. `Infinity` turns one off. */
export interface CallLimits {
  /** CPU time of a call. None by default. */
  cpuMs?: number | undefined;
  /** Wall time of a call, from when it leaves the queue. 30,000 by default. */
  wallMs?: number | undefined;
  /** CPU time without a return to the event loop. None by default. */
  blockMs?: number | undefined;
  /** Of a call's logs, or of all that a program prints. 1 MB by default. */
  outputBytes?: number | undefined;
  /** Of one value, in either direction. 16 MB by default. */
  valueBytes?: number | undefined;
}

export interface Limits extends CallLimits {
  /** For the sandbox's life. 128 by default. */
  memoryMb?: number | undefined;
  /** Host calls in flight; more wait. 64 by default. */
  hostCalls?: number | undefined;
  /** The sandbox and its live workers. */
  contexts?: number | undefined;
  /** The call stack, which counts towards `memoryMb`. 1 by default. */
  stackMb?: number | undefined;
}

/** What is not listed is denied. Paths start from `cwd`. */
export type Permissions = {
  [name in "read" | "write" | "net" | "listen" | "env" | "imports"]?: readonly string[] | undefined;
};

export interface StartOptions {
  /** The `bulkhead` program. By default $BULKHEAD_PROGRAM, or else the one in this package. */
  program?: string | undefined;
  /** Sandboxes and programs that live at once. More wait their turn. */
  maxSandboxes?: number | undefined;
  /** How many may wait. One more fails as `overloaded`. */
  maxQueue?: number | undefined;
}

export interface CommonOptions {
  limits?: Limits | undefined;
  permissions?: Permissions | "none" | undefined;
  /** By default the host's own. */
  cwd?: string | undefined;
  /** What the script sees as `process.env`. */
  env?: Readonly<Record<string, string | undefined>> | undefined;
  /** Shown by `bulkhead ps`. */
  name?: string | undefined;
  /** Cancels the making of a sandbox or template, or the whole of a program. */
  signal?: AbortSignal | undefined;
  /** Runs the script on Node.js itself. A template's sandboxes are of its kind. */
  node?: boolean | undefined;
  /** What a private folder in memory starts with. That is then the script's current folder. */
  files?: Readonly<Record<string, string | Uint8Array>> | undefined;
  /** The npm packages that the script may import, from a folder that has a `node_modules`. */
  packages?: { from: string; allow: readonly string[] } | undefined;
  /** The script's global `host`. A function that returns no promise is synchronous there. */
  host?: HostFunctions | undefined;
  /** Sources that the script can import by name. */
  modules?: Readonly<Record<string, string>> | ModuleLoader | undefined;
  /** Serves the script's `fetch`, `http` and `https`. It is called again for each redirect. */
  fetch?: ((request: Request) => Response | Promise<Response>) | undefined;
}

/** Its arguments come from the script: check them. */
// biome-ignore lint/suspicious/noExplicitAny: the function declares what it expects.
export type HostFunction = (...args: any[]) => unknown;

/** Functions, and groups of them. */
export interface HostFunctions {
  readonly [name: string]: HostFunction | HostFunctions;
}

/** A function of a script's. Each use of it is a call. */
export type Callback<T = unknown> = (...args: unknown[]) => Promise<T>;

/** Undefined means that there is no such module. */
export type ModuleLoader = (name: string) => string | undefined | null | Promise<string | undefined | null>;

export interface SandboxOptions extends CommonOptions {
  /** Its event loop turns between calls, calls overlap, and host functions may call back in. */
  live?: boolean | undefined;
  onLog?: ((level: LogLevel, text: string) => void) | undefined;
}

/** These apply to `setup` alone. A sandbox takes none of them from its template. */
export interface TemplateOptions extends Omit<SandboxOptions, "live"> {
  /** A script or module, which runs once. */
  setup: string;
  filename?: string | undefined;
}

export interface CallOptions {
  limits?: CallLimits | undefined;
  /** Takes the call out of the queue, or else interrupts it if it can be, and otherwise stops the sandbox. */
  signal?: AbortSignal | undefined;
}

export interface LoadOptions extends CallOptions {
  /** For stacks. Its extension can make the source a module or TypeScript. */
  filename?: string | undefined;
}

export interface RunOptions extends LoadOptions {
  /** Values to assign to the global object, where they stay. */
  globals?: object | undefined;
}

export interface ExecOptions extends CommonOptions {
  stdin?: string | Uint8Array | undefined;
  args?: readonly string[] | undefined;
  filename?: string | undefined;
}

/** Over a sandbox's whole life, with its workers. */
export interface Usage {
  cpuMs: number;
  wallMs: number;
  peakBytes: number;
}

export interface Outcome extends Usage {
  reason: Reason;
}

export interface ExecResult extends Outcome {
  exitCode: number;
  stdout: string;
  stderr: string;
  /** The uncaught error, or what stopped the program. */
  error?: string;
  /** What its private folder has at its end, if it was given `files`. */
  files?: Record<string, Buffer>;
}

export interface CloseOptions {
  /** How long to wait at most for the work in flight. */
  drainMs?: number | undefined;
}

export interface Stats {
  /** Sandboxes and programs that live. */
  sandboxes: number;
  /** Those that wait their turn. */
  queued: number;
  /** All calls so far. */
  calls: number;
  /** Those that have yet to end. */
  openCalls: number;
  /** How often so far a sandbox or program was stopped or refused, or a call interrupted. */
  stops: Record<Exclude<Reason, "completed" | "error">, number>;
  /** Of all sandboxes, templates and programs, as last measured. */
  memoryBytes: number;
}

export type LogLevel = "log" | "info" | "debug" | "warn" | "error";

export interface Log {
  level: LogLevel;
  text: string;
}
