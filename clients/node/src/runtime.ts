import { setTimeout as sleep } from "node:timers/promises";
import { SandboxError } from "./errors.ts";
import { Host } from "./host.ts";
import { PROGRAM } from "./installation.ts";
import { type Done, type Handle, native, type Opened, type RawExecResult } from "./native.ts";
import { type Begin, perform, performSync } from "./operations.ts";
import { aString, checkClose, checkExec, checkSpawn, checkStart, checkTemplate, toBytes } from "./options.ts";
import { Sandbox } from "./sandbox.ts";
import type {
  CloseOptions,
  ExecOptions,
  ExecResult,
  Outcome,
  SandboxOptions,
  StartOptions,
  Stats,
  TemplateOptions,
} from "./types.ts";

const DRAIN_PERIOD_MS = 2;

/** The addon holds a `Host` only weakly, and nothing else does until its sandbox has been made. */
function holding<T>(host: Host, begin: Begin<T>): Begin<T> {
  return (done, stop) => begin(done && Object.assign(done, { host }), stop);
}

function toExecResult({ files, ...rest }: RawExecResult): ExecResult {
  return files ? { ...rest, files: Object.fromEntries(files) } : rest;
}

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

  #prepare(options: SandboxOptions): [Begin<Handle<"sandbox">>, Host] {
    checkSpawn(options, "spawn");
    const record = Host.recordOf(options);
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
    return perform((done) => native.close(this.#handle, done));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  [Symbol.dispose](): void {
    performSync((done) => native.close(this.#handle, done));
  }
}

/** A connection to a supervisor. It keeps the process alive only while an operation is pending. */
export class Runtime extends Spawner {
  /** The supervisor's process id. */
  readonly pid: number;
  readonly #handle: Handle<"runtime">;
  #closing: Promise<void> | undefined;
  #lastStats: Stats | undefined;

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
    const record = Host.recordOf(options);
    const begin: Begin<Handle<"template">> = (done, stop) =>
      native.makeTemplate(this.#open(), { ...record, setup, filename, stop }, done);
    return new Template(await perform(holding(record.host, begin), signal));
  }

  /** Runs a whole program, as `bulkhead run` would. However that ends, the promise is fulfilled. */
  async exec(source: string, options: ExecOptions = {}): Promise<ExecResult> {
    return perform(this.#beginExec(source, options), options.signal, toExecResult);
  }

  execSync(source: string, options: ExecOptions = {}): ExecResult {
    return toExecResult(performSync(this.#beginExec(source, options), options.signal));
  }

  #beginExec(source: string, options: ExecOptions): Begin<RawExecResult> {
    aString(source, "the source");
    checkExec(options, "exec");
    const { stdin = "", args, filename } = options;
    const record = { ...Host.recordOf(options), source: Buffer.from(source), stdin: toBytes(stdin), args, filename };
    return holding(record.host, (done, stop) => native.exec(this.#open(), { ...record, stop }, done));
  }

  stats(): Stats {
    return this.#lastStats ?? native.stats(this.#handle);
  }

  /**
   * Ends all of its sandboxes, templates and programs, and a private supervisor. It may be repeated. With `drainMs` it
   * takes no new work, and first waits that long at most for calls, programs and streams that are being read.
   */
  async close(options: CloseOptions = {}): Promise<void> {
    checkClose(options, "close");
    const end = performance.now() + (options.drainMs ?? 0);
    while (!this.#closing && performance.now() < end && native.drain(this.#handle)) await sleep(DRAIN_PERIOD_MS);
    if (!this.#closing) {
      this.#closing = native.closeRuntime(this.#handle);
      this.#lastStats = native.stats(this.#handle);
    }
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
