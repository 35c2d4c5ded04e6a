import { setTimeout } from "node:timers/promises";
import { type Runtime, type Sandbox, SandboxError, type SandboxOptions, start, type Template } from "bulkhead";
import { type Answer, type Failure, type JobLimits, type JobResult, readJob } from "./job.ts";
import { checkJson } from "./json.ts";

export interface RunnerOptions {
  /** A script that runs once. Each job starts from a copy of what it leaves. */
  setup?: string;
  /** For every job: `host`, `modules`, `fetch`, `permissions`, `cwd` and `env`. */
  sandbox?: Omit<SandboxOptions, "limits" | "onLog" | "signal">;
}

interface Supervisor {
  runtime: Runtime;
  /** By whether they are of the Node kind. One for the kind that is not the usual is made for its first job. */
  templates: Map<boolean, Promise<Template>>;
}

const NO_USAGE = { cpuMs: 0, wallMs: 0, peakBytes: 0 };

function failure(reason: string, { name, message }: Error, stack?: string): Failure {
  return { ok: false, reason, error: { name, message, stack } };
}

function checked(value: unknown, maxBytes: number): Answer {
  try {
    checkJson(value, maxBytes);
    return { ok: true, value };
  } catch (error) {
    return failure("error", error as Error);
  }
}

/** Runs each job in a new sandbox, under a supervisor that it replaces if that dies. It knows nothing of queues. */
export class Runner {
  readonly #options: RunnerOptions;
  readonly #caps: JobLimits;
  #supervisor: Promise<Supervisor> | undefined;

  constructor(options: RunnerOptions, caps: JobLimits) {
    this.#options = options;
    this.#caps = caps;
  }

  /** Rejects, from then on, once a supervisor could not be started. */
  ready(): Promise<Supervisor> {
    this.#supervisor ??= this.#start();
    return this.#supervisor;
  }

  /** Rejects only if the job is not to blame, and may be tried again. */
  async run(data: unknown): Promise<JobResult> {
    const supervisor = this.ready();
    const started = await supervisor;
    const { runtime } = started;
    try {
      return await this.#runOn(started, data);
    } catch (error) {
      if ((error as SandboxError).reason === "overloaded") {
        // The machine is short of processes or descriptors, and would use up the job's retries in a moment.
        await setTimeout(1000);
      } else if (this.#supervisor === supervisor) {
        // It has died, or its template has. The first of the jobs that find out has it replaced.
        this.#supervisor = undefined;
        await runtime.close();
      }
      throw error;
    }
  }

  /** As the supervisor counts them. Node.js 20 would count all of the machine's, whatever the container's quota. */
  async countCores(): Promise<number> {
    const { runtime } = await this.ready();
    const sandbox = await runtime.spawn({ node: this.#options.sandbox?.node ?? false });
    try {
      return (await sandbox.run("return navigator.hardwareConcurrency")) as number;
    } finally {
      await sandbox.close();
    }
  }

  async close(): Promise<void> {
    const supervisor = await this.#supervisor?.catch(() => undefined);
    await supervisor?.runtime.close();
  }

  async #start(): Promise<Supervisor> {
    const { sandbox } = this.#options;
    const supervisor: Supervisor = { runtime: await start(), templates: new Map() };
    try {
      const spawner = await this.#spawnerOf(supervisor, sandbox?.node ?? false);
      // So that bad options fail here, and not as every job.
      await (await spawner.spawn({ ...sandbox, limits: this.#caps })).close();
      return supervisor;
    } catch (error) {
      await supervisor.runtime.close();
      throw error;
    }
  }

  async #spawnerOf({ runtime, templates }: Supervisor, node: boolean): Promise<Runtime | Template> {
    const { setup, sandbox: { live: _live, ...options } = {} } = this.#options;
    if (setup === undefined) return runtime;
    if (!templates.has(node)) templates.set(node, runtime.template({ ...options, node, setup, filename: "setup.js" }));
    return templates.get(node) as Promise<Template>;
  }

  async #runOn(supervisor: Supervisor, data: unknown): Promise<JobResult> {
    const logs: JobResult["logs"] = [];
    const onLog = (level: string, text: string) => void logs.push({ level, text });
    let sandbox: Sandbox | undefined;
    let answer: Answer;
    try {
      const { code, input, limits, node = this.#options.sandbox?.node ?? false } = readJob(data, this.#caps);
      const spawner = await this.#spawnerOf(supervisor, node).catch((error: SandboxError) => {
        // Only this kind of job is hit by that, and another try would not help it.
        throw error.reason === "error"
          ? new TypeError(`the worker's setup fails on this kind of sandbox: ${error.message}`)
          : error;
      });
      sandbox = await spawner.spawn({ ...this.#options.sandbox, node, limits, onLog });
      answer = checked(await sandbox.run(code, { globals: { input }, filename: "job.js" }), limits.valueBytes);
    } catch (error) {
      if (!(error instanceof SandboxError)) answer = failure("invalid", error as Error);
      else if (error.isRuntimeGone || (!sandbox && error.reason !== "memory")) throw error;
      else answer = failure(error.reason, error, error.scriptStack);
    }
    const { cpuMs, wallMs, peakBytes } = (await sandbox?.close()) ?? NO_USAGE;
    return { ...answer, logs, usage: { cpuMs, wallMs, peakBytes } };
  }
}
