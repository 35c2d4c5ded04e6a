import type { Log, Reason, Usage } from "./types.ts";

export interface Failure {
  reason: Reason;
  message: string;
  name?: string;
  stack?: string;
  logs?: Log[];
  usage?: Usage;
  isRuntimeGone?: boolean;
  isSandboxClosed?: boolean;
  code?: string;
  cause?: unknown;
  thrown?: unknown;
  exitCode?: number;
}

/**
 * A call, or the making of a sandbox, has failed. If `reason` is "error", then `name`, `message` and `stack` are the
 * script's own, and the sandbox is still usable. If a host function threw and the script let that pass, it is `cause`.
 */
export class SandboxError extends Error {
  readonly reason: Reason;
  /** Of the call that failed. */
  readonly logs: Log[];
  readonly usage: Usage;
  /** Whether the runtime was closed or its supervisor died. A new runtime is needed then. */
  readonly isRuntimeGone: boolean;
  /** False if the sandbox can take further calls, as after an error or an interruption. */
  readonly isSandboxClosed: boolean;
  /** Of a failed action on `files`, such as "ENOENT". */
  declare readonly code?: string;
  /** A copy of what the script threw, with its own fields and `cause`, but for those that cannot cross. */
  declare readonly thrown: unknown;
  /** The same as `stack` if the script has left one. If not, that is the host's, and this is undefined. */
  declare readonly scriptStack: string | undefined;
  /** Set if the script has ended its sandbox with `process.exit`. */
  declare readonly exitCode?: number;

  constructor(failure: Failure) {
    super(failure.message, "cause" in failure ? { cause: failure.cause } : undefined);
    Object.defineProperty(this, "name", { value: failure.name ?? "SandboxError", writable: true, configurable: true });
    this.reason = failure.reason;
    this.logs = failure.logs ?? [];
    this.usage = failure.usage ?? { cpuMs: 0, wallMs: 0, peakBytes: 0 };
    this.isRuntimeGone = failure.isRuntimeGone ?? false;
    this.isSandboxClosed = failure.isSandboxClosed ?? false;
    if (failure.code !== undefined) this.code = failure.code;
    Object.defineProperty(this, "thrown", { value: failure.thrown, writable: true, configurable: true });
    if (failure.exitCode !== undefined) this.exitCode = failure.exitCode;
    // A stop's stack has only the script's frames.
    const { stack } = failure;
    if (stack) this.stack = /^\s+at /.test(stack) ? `${this.name}: ${this.message}\n${stack}` : stack;
    Object.defineProperty(this, "scriptStack", { value: stack ? this.stack : undefined, configurable: true });
  }
}
SandboxError.prototype.name = "SandboxError";

/** Throw one from a host function to let the script see its name, message and own fields, which no other shows. */
export class HostError extends Error {}
HostError.prototype.name = "HostError";
