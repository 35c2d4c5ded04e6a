import { SandboxError } from "./errors.ts";
import { SandboxFiles } from "./files.ts";
import { type Host, type Result, unreadable } from "./host.ts";
import { type Handle, native } from "./native.ts";
import { type Begin, perform, performSync } from "./operations.ts";
import { aString, checkCall, checkLoad, checkRun, limitsOf } from "./options.ts";
import { FrameKind } from "./shared/frame.capnp.ts";
import type { CallOptions, LoadOptions, Outcome, RunOptions, Usage } from "./types.ts";

/**
 * One sealed process with one global object. Unless it is live, calls queue in order, and between them no script runs.
 * It is closed when it is collected, but close it as soon as it has done its work.
 */
export class Sandbox {
  readonly #handle: Handle<"sandbox">;
  readonly #host: Host;
  readonly #maxBytes: number;

  /** @internal */
  constructor(handle: Handle<"sandbox">, host: Host) {
    this.#handle = handle;
    this.#host = host;
    host.sandbox = handle;
    this.#maxBytes = native.maxValueBytes(handle, undefined);
  }

  /** Whether it has ended, or been told to. */
  get closed(): boolean {
    return native.isClosed(this.#handle);
  }

  /** Its private folder, which the option `files` gives it. */
  get files(): SandboxFiles {
    return new SandboxFiles(this.#handle);
  }

  /**
   * Runs a cell of JavaScript or TypeScript, as a notebook does, and gives the value of its last expression. Its
   * declarations stay. At a limit on time or output it is interrupted, and the sandbox keeps its state.
   */
  async eval<T = unknown>(code: string, options: RunOptions = {}): Promise<T> {
    return this.#call(this.#beginRun(FrameKind.Eval, code, options), options);
  }

  evalSync<T = unknown>(code: string, options: RunOptions = {}): T {
    return this.#read(performSync(this.#beginRun(FrameKind.Eval, code, options), options.signal));
  }

  /** Runs `code` as the body of an async function, and gives what that returns. */
  async run<T = unknown>(code: string, options: RunOptions = {}): Promise<T> {
    return this.#call(this.#beginRun(FrameKind.Run, code, options), options);
  }

  runSync<T = unknown>(code: string, options: RunOptions = {}): T {
    return this.#read(performSync(this.#beginRun(FrameKind.Run, code, options), options.signal));
  }

  /** Runs a script or a module. Its declarations and exports stay, for `call`. */
  async load(source: string, options: LoadOptions = {}): Promise<void> {
    await this.#call(this.#beginLoad(source, options), options);
  }

  loadSync(source: string, options: LoadOptions = {}): void {
    performSync(this.#beginLoad(source, options), options.signal);
  }

  /** Calls a function that is global or exported, and gives its result, awaited. */
  call<T = unknown>(name: string, ...args: unknown[]): Promise<T> {
    return this.#call((done) => {
      aString(name, "the function's name");
      return this.#host.begin(this.#handle, name, args, this.#maxBytes, done);
    });
  }

  callSync<T = unknown>(name: string, ...args: unknown[]): T {
    aString(name, "the function's name");
    const result = this.#host.begin(this.#handle, name, args, this.#maxBytes, undefined);
    if (result instanceof SandboxError) throw result;
    return this.#read(result);
  }

  /** As `call`, with limits or a signal of its own. */
  async callWith<T = unknown>(options: CallOptions, name: string, ...args: unknown[]): Promise<T> {
    return this.#call(this.#beginCall(name, args, options), options);
  }

  callWithSync<T = unknown>(options: CallOptions, name: string, ...args: unknown[]): T {
    return this.#read(performSync(this.#beginCall(name, args, options), options.signal));
  }

  /** What it has used so far. This does not wait for calls. */
  usage(): Promise<Usage> {
    return perform((done) => native.usage(this.#handle, done));
  }

  usageSync(): Usage {
    return performSync((done) => native.usage(this.#handle, done));
  }

  /** Ends it at once. Calls that are pending fail as "terminated". It may be repeated. */
  close(): Promise<Outcome> {
    return perform((done) => native.close(this.#handle, done));
  }

  closeSync(): Outcome {
    return performSync((done) => native.close(this.#handle, done));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  [Symbol.dispose](): void {
    this.closeSync();
  }

  #beginRun(kind: FrameKind, code: string, options: RunOptions): Begin<Result> {
    aString(code, "the code");
    checkRun(options, kind === FrameKind.Run ? "run" : "eval");
    const { filename = "", globals } = options;
    return this.#begin(kind, filename, code, options, globals && { ...globals });
  }

  #beginLoad(source: string, options: LoadOptions): Begin<Result> {
    aString(source, "the source");
    checkLoad(options, "load");
    return this.#begin(FrameKind.Load, options.filename ?? "", source, options);
  }

  #beginCall(name: string, args: unknown[], options: CallOptions): Begin<Result> {
    checkCall(options, "callWith");
    aString(name, "the function's name");
    return this.#begin(FrameKind.Call, name, "", options, args);
  }

  #begin(kind: FrameKind, name: string, source: string, options: CallOptions, value?: object): Begin<Result> {
    const limits = limitsOf(options.limits);
    const maxBytes = limits === undefined ? this.#maxBytes : native.maxValueBytes(this.#handle, limits);
    return (done, stop) => this.#host.begin(this.#handle, { kind, name, source, limits, stop }, value, maxBytes, done);
  }

  #call<T>(begin: Begin<Result>, options?: CallOptions): Promise<T> {
    return perform(begin, options?.signal, this.#host.finish) as Promise<T>;
  }

  #read<T>(result: Result): T {
    try {
      return this.#host.read(result) as T;
    } catch (error) {
      throw unreadable(error, this.usageSync());
    }
  }
}
