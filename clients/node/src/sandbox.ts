import { decode } from "./decode.ts";
import { encode } from "./encode.ts";
import { SandboxError } from "./errors.ts";
import type { HostCallbacks } from "./host.ts";
import { type Call, type Handle, native } from "./native.ts";
import { type Begin, perform, performSync } from "./operations.ts";
import { aString, checkCall, checkLoad, checkRun, limitsOf } from "./options.ts";
import type { Parcel } from "./tape.ts";
import type { CallOptions, LoadOptions, Outcome, RunOptions, Usage } from "./types.ts";

type Result = Parcel | string;

function read(result: Result): unknown {
  if (typeof result === "string") throw new Error(result);
  return decode(result);
}

function unreadable(error: unknown, usage: Usage): SandboxError {
  const message = `the result cannot be cloned: ${(error as Error).message}`;
  return new SandboxError({ reason: "error", name: "DataCloneError", message, usage });
}

/**
 * One sealed process with one global object. Calls queue in order, and between them no script runs. It is closed
 * when it is collected, but close it as soon as it has done its work.
 */
export class Sandbox {
  readonly #handle: Handle<"sandbox">;
  readonly #host: HostCallbacks | undefined;
  readonly #maxBytes: number;

  /** @internal */
  constructor(handle: Handle<"sandbox">, host: HostCallbacks | undefined) {
    this.#handle = handle;
    this.#host = host;
    this.#maxBytes = native.maxValueBytes(handle, undefined);
  }

  /** Whether it has ended, or been told to. */
  get closed(): boolean {
    return native.isClosed(this.#handle);
  }

  /** Runs `code` as the body of an async function, and gives what that returns. */
  async run<T = unknown>(code: string, options: RunOptions = {}): Promise<T> {
    return this.#call(this.#beginRun(code, options), options);
  }

  runSync<T = unknown>(code: string, options: RunOptions = {}): T {
    return this.#read(performSync(this.#beginRun(code, options), options.signal));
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
      return native.call(this.#handle, name, encode(args, this.#maxBytes, true), done);
    });
  }

  callSync<T = unknown>(name: string, ...args: unknown[]): T {
    aString(name, "the function's name");
    const result = native.call(this.#handle, name, encode(args, this.#maxBytes, true), undefined);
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
    return perform((done) => native.closeSandbox(this.#handle, done));
  }

  closeSync(): Outcome {
    return performSync((done) => native.closeSandbox(this.#handle, done));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  [Symbol.dispose](): void {
    this.closeSync();
  }

  #beginRun(code: string, options: RunOptions): Begin<Result> {
    aString(code, "the code");
    checkRun(options, "run");
    const { filename = "", globals } = options;
    return this.#begin("run", filename, code, options, globals && { ...globals });
  }

  #beginLoad(source: string, options: LoadOptions): Begin<Result> {
    aString(source, "the source");
    checkLoad(options, "load");
    return this.#begin("load", options.filename ?? "", source, options);
  }

  #beginCall(name: string, args: unknown[], options: CallOptions): Begin<Result> {
    checkCall(options, "callWith");
    aString(name, "the function's name");
    return this.#begin("call", name, "", options, args);
  }

  #begin(kind: Call["kind"], name: string, source: string, options: CallOptions, value?: object): Begin<Result> {
    const limits = limitsOf(options.limits);
    const maxBytes = limits === undefined ? this.#maxBytes : native.maxValueBytes(this.#handle, limits);
    return (done, stop) => {
      const parcel = value === undefined ? null : encode(value, maxBytes, kind === "call");
      return native.call(this.#handle, { kind, name, source, limits, stop }, parcel, done);
    };
  }

  #call<T>(begin: Begin<Result>, options?: CallOptions): Promise<T> {
    return perform(this.#host?.serving(begin) ?? begin, options?.signal, (result) => {
      try {
        return read(result) as T;
      } catch (error) {
        return this.usage().then((usage) => Promise.reject(unreadable(error, usage)));
      }
    });
  }

  #read<T>(result: Result): T {
    try {
      return read(result) as T;
    } catch (error) {
      throw unreadable(error, this.usageSync());
    }
  }
}
