import { SandboxError } from "./errors.ts";
import { HostCallbacks } from "./host.ts";
import { PROGRAM } from "./installation.ts";
import { type Done, type Handle, native, type Opened } from "./native.ts";
import { type Begin, perform, performSync } from "./operations.ts";
import { aString, checkExec, checkSpawn, checkStart, checkTemplate, commonRecord } from "./options.ts";
import { Sandbox } from "./sandbox.ts";
import type { ExecOptions, ExecResult, Outcome, SandboxOptions, StartOptions, TemplateOptions } from "./types.ts";

/** What sandboxes are spawned from. */
export abstract class Spawner {
  /** @internal */
  protected abstract beginSpawn(record: object, done: Done<Handle<"sandbox">>): Handle<"sandbox"> | SandboxError;

  /** A fresh sandbox. It waits its turn if the runtime is full. */
  async spawn(options: SandboxOptions = {}): Promise<Sandbox> {
    const [begin, host] = this.#prepare(options);
    return new Sandbox(await perform(begin, options.signal), host);
  }

  spawnSync(options: SandboxOptions = {}): Sandbox {
    const [begin, host] = this.#prepare(options);
    return new Sandbox(performSync(begin, options.signal), host);
  }

  #prepare(options: SandboxOptions): [Begin<Handle<"sandbox">>, HostCallbacks | undefined] {
    checkSpawn(options, "spawn");
    const record = HostCallbacks.recordOf(options);
    return [(done, stop) => this.beginSpawn(Object.assign(record, { stop }), done), record.host];
  }
}

/** A context whose set-up has run. Each sandbox is a fresh copy of it. */
export class Template extends Spawner {
  readonly #handle: Handle<"template">;

  /** @internal */
  constructor(handle: Handle<"template">) {
    super();
    this.#handle = handle;
  }

  /** @internal */
  protected beginSpawn(record: object, done: Done<Handle<"sandbox">>) {
    return native.spawnCopy(this.#handle, record, done);
  }

  /** Its sandboxes live on. */
  close(): Promise<Outcome> {
    return perform((done) => native.closeTemplate(this.#handle, done));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  [Symbol.dispose](): void {
    performSync((done) => native.closeTemplate(this.#handle, done));
  }
}

/** A connection to a supervisor. It keeps the process alive only while an operation is pending. */
export class Runtime extends Spawner {
  /** The supervisor's process id. */
  readonly pid: number;
  readonly #handle: Handle<"runtime">;
  #closing: Promise<void> | undefined;

  /** @internal */
  constructor({ handle, pid }: Opened) {
    super();
    this.#handle = handle;
    this.pid = pid;
  }

  #open(): Handle<"runtime"> {
    if (this.#closing)
      throw new SandboxError({ reason: "terminated", message: "the runtime is closed", isRuntimeGone: true });
    return this.#handle;
  }

  /** @internal */
  protected beginSpawn(record: object, done: Done<Handle<"sandbox">>) {
    return native.spawn(this.#open(), record, done);
  }

  /** Runs `setup` once, sealed and under limits. It may leave no worker or I/O open. */
  async template(options: TemplateOptions): Promise<Template> {
    checkTemplate(options, "template");
    const { setup, filename, signal } = options;
    aString(setup, "the option setup");
    const record = HostCallbacks.recordOf(options);
    const begin: Begin<Handle<"template">> = (done, stop) =>
      native.makeTemplate(this.#open(), { ...record, setup, filename, stop }, done);
    return new Template(await perform(record.host?.serving(begin) ?? begin, signal));
  }

  /** Runs a whole program, as `bulkhead run` would. However that ends, the promise is fulfilled. */
  async exec(source: string, options: ExecOptions = {}): Promise<ExecResult> {
    return perform(this.#beginExec(source, options), options.signal);
  }

  execSync(source: string, options: ExecOptions = {}): ExecResult {
    return performSync(this.#beginExec(source, options), options.signal);
  }

  #beginExec(source: string, options: ExecOptions): Begin<ExecResult> {
    aString(source, "the source");
    checkExec(options, "exec");
    const { stdin = "", args, filename } = options;
    const input =
      typeof stdin === "string" ? Buffer.from(stdin) : new Uint8Array(stdin.buffer, stdin.byteOffset, stdin.byteLength);
    const record = { ...commonRecord(options), source: Buffer.from(source), stdin: input, args, filename };
    return (done, stop) => native.exec(this.#open(), { ...record, stop }, done);
  }

  /** Ends all of its sandboxes, templates and programs, and a private supervisor. It may be repeated. */
  close(): Promise<void> {
    this.#closing ??= native.closeRuntime(this.#handle);
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  [Symbol.dispose](): void {
    void this.close();
  }
}

/** Starts a private supervisor, which ends with this process. */
export async function start(options: StartOptions = {}): Promise<Runtime> {
  checkStart(options, "start");
  const program = options.program ?? (process.env.BULKHEAD_PROGRAM || PROGRAM);
  return new Runtime(await native.start({ ...options, program }));
}

/** Joins a `bulkhead serve`, by default at the socket that it has by default. */
export async function connect(path = ""): Promise<Runtime> {
  aString(path, "the socket's path");
  return new Runtime(await native.connect(path));
}
