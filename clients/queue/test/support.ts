// A real Valkey and real worker processes, for the tests and the benchmark.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { Queue } from "bullmq";
import type { JobData, JobResult } from "../src/index.ts";

export const command = join(import.meta.dirname, "../dist/main.js");

export class Program {
  readonly child: ChildProcess;
  /** Its exit status, or the signal that ended it. */
  readonly ended: Promise<number | string>;
  stderr = "";
  readonly #lines: AsyncIterator<string>;

  constructor(program: string, args: string[]) {
    const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"] });
    child.stderr.on("data", (text) => {
      this.stderr += text;
    });
    this.child = child;
    this.ended = once(child, "exit").then(([status, signal]) => status ?? signal);
    this.#lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  }

  async prints(text: string): Promise<this> {
    for (;;) {
      const line = await this.#lines.next();
      if (line.done) throw new Error(`it never printed "${text}": ${this.stderr}`);
      if (line.value.includes(text)) return this;
    }
  }

  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | string> {
    this.child.kill(signal);
    return this.ended;
  }
}

export type JobQueue = Queue<JobData, JobResult>;

/** A Valkey on a Unix socket, with all that is started for it. */
export class Cluster {
  readonly #folder = mkdtempSync(join(tmpdir(), "queue-"));
  readonly connection = { path: join(this.#folder, "valkey.sock") };
  readonly valkey = new Program("valkey-server", ["--port", "0", "--unixsocket", this.connection.path, "--save", ""]);
  readonly #workers: Program[] = [];
  readonly #queues: JobQueue[] = [];

  static async start(): Promise<Cluster> {
    const cluster = new Cluster();
    await cluster.valkey.prints("Ready to accept connections");
    return cluster;
  }

  newQueue(): JobQueue {
    const queue = new Queue<JobData, JobResult>(`queue${this.#queues.length}`, { connection: this.connection });
    this.#queues.push(queue);
    return queue;
  }

  /** `wrapper` is a command that runs the rest of its line. */
  newWorker(queue: JobQueue, options: string[] = [], wrapper = ["env"]): Promise<Program> {
    const [program, ...args] = [...wrapper, process.execPath, command, "--redis", this.connection.path, ...options];
    const worker = new Program(program as string, [...args, queue.name]);
    this.#workers.push(worker);
    return worker.prints("taking jobs");
  }

  async close(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.stop("SIGKILL")));
    await Promise.all(this.#queues.map((queue) => queue.close()));
    await this.valkey.stop("SIGKILL");
    rmSync(this.#folder, { recursive: true });
  }
}

export async function until(condition: () => unknown): Promise<void> {
  while (!(await condition())) await setTimeout(10);
}

export function untilEnded(queue: JobQueue, count: number): Promise<void> {
  return until(async () => (await queue.getJobCountByTypes("completed", "failed")) >= count);
}
