#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { DEFAULT_LIMITS as DEFAULTS } from "./job.ts";
import { type QueueWorkerOptions, startWorker } from "./worker.ts";

const HELP = `Usage: bulkhead-queue [OPTIONS] QUEUE

Runs the jobs of a BullMQ queue, each in a sandbox of its own. SIGTERM or SIGINT lets the
running jobs finish, and a second one ends at once.

  --redis URL        redis://, rediss:// or a socket's path ($REDIS_URL, or else redis://127.0.0.1:6379)
  --prefix TEXT      of BullMQ's keys (bull)
  --setup FILE       a script that runs once; each job starts from a copy of what it leaves
  --concurrency N    jobs at once (two for each core, if they fit in memory)
  --retries N        further starts for a job whose machine or supervisor was lost (3)
  --lock-ms N        how long a silent worker keeps its jobs (30000)

The most that a job may ask for:
  --cpu-ms N         CPU time (${DEFAULTS.cpuMs})
  --wall-ms N        wall time (${DEFAULTS.wallMs})
  --memory-mb N      memory (${DEFAULTS.memoryMb})
  --output-bytes N   logs (${DEFAULTS.outputBytes})
  --value-bytes N    its input, and its value as JSON (${DEFAULTS.valueBytes})`;

/** Returns nothing for --help. */
function readOptions(): QueueWorkerOptions | undefined {
  const text = { type: "string" } as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      help: { type: "boolean", short: "h" },
      redis: text,
      prefix: text,
      setup: text,
      concurrency: text,
      retries: text,
      "lock-ms": text,
      "cpu-ms": text,
      "wall-ms": text,
      "memory-mb": text,
      "output-bytes": text,
      "value-bytes": text,
    },
  });
  if (values.help) return undefined;
  const [queue, ...others] = positionals;
  if (!queue || others.length > 0) throw new Error("name one queue (see --help)");

  function count(name: Exclude<keyof typeof values, "help">, least = 1): number | undefined {
    const given = values[name];
    if (given === undefined) return undefined;
    if (/^\d{1,10}$/.test(given) && Number(given) >= least) return Number(given);
    throw new Error(`--${name} takes a whole number from ${least} up, not "${given}"`);
  }

  const lockMs = count("lock-ms") ?? 30_000;
  return {
    queue,
    connection: { url: values.redis ?? process.env.REDIS_URL ?? "redis://127.0.0.1:6379" },
    setup: values.setup === undefined ? undefined : readFileSync(values.setup, "utf8"),
    concurrency: count("concurrency"),
    retries: count("retries", 0),
    limits: {
      cpuMs: count("cpu-ms"),
      wallMs: count("wall-ms"),
      memoryMb: count("memory-mb"),
      outputBytes: count("output-bytes"),
      valueBytes: count("value-bytes"),
    },
    onError: complain,
    bullmq: { prefix: values.prefix ?? "bull", lockDuration: lockMs, stalledInterval: lockMs },
  };
}

function complain(error: Error): void {
  console.error(`bulkhead-queue: ${error.message || error}`);
}

async function work(options: QueueWorkerOptions): Promise<void> {
  const worker = await startWorker(options);
  const signals = ["SIGTERM", "SIGINT"];
  function drain(): void {
    for (const signal of signals) process.off(signal, drain).once(signal, () => process.exit(1));
    console.log("draining");
    void worker.bullmq.close();
  }
  for (const signal of signals) process.on(signal, drain);
  worker.bullmq.once("ready", () => console.log(`taking jobs from "${options.queue}"`));
  await worker.closed.catch((error) => {
    complain(error);
    process.exitCode = 1;
  });
}

try {
  const options = readOptions();
  if (options) await work(options);
  else console.log(HELP);
} catch (error) {
  complain(error as Error);
  process.exitCode = 2;
}
