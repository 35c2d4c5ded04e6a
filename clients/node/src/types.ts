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
}

/** Its arguments come from the script: check them. */
// biome-ignore lint/suspicious/noExplicitAny: the function declares what it expects.
export type HostFunction = (...args: any[]) => unknown;

/** Undefined means that there is no such module. */
export type ModuleLoader = (name: string) => string | undefined | null | Promise<string | undefined | null>;

export interface SandboxOptions extends CommonOptions {
  /** The methods of the script's global `host`. One that returns no promise is synchronous there. */
  host?: Readonly<Record<string, HostFunction>> | undefined;
  /** Sources that the script can import by name. */
  modules?: Readonly<Record<string, string>> | ModuleLoader | undefined;
  /** Serves the script's `fetch`. It is called again for each redirect. */
  fetch?: ((request: Request) => Response | Promise<Response>) | undefined;
  onLog?: ((level: LogLevel, text: string) => void) | undefined;
}

/** These apply to `setup` alone. A sandbox takes none of them from its template. */
export interface TemplateOptions extends SandboxOptions {
  /** A script or module, which runs once. */
  setup: string;
  filename?: string | undefined;
}

export interface CallOptions {
  limits?: CallLimits | undefined;
  /** Takes the call out of the queue, or stops the sandbox if the call is running. */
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
}

export type LogLevel = "log" | "info" | "debug" | "warn" | "error";

export interface Log {
  level: LogLevel;
  text: string;
}
