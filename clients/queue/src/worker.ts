import { totalmem } from "node:os";
import { type ConnectionOptions, UnrecoverableError, WaitingError, Worker, type WorkerOptions } from "bullmq";
import { DEFAULT_LIMITS, type JobData, type JobLimits, type JobResult, readLimits } from "./job.ts";
import { countLosses, saveLosses } from "./losses.ts";
import { Runner, type RunnerOptions } from "./runner.ts";

export interface QueueWorkerOptions extends RunnerOptions {
  queue: string;
  connection: ConnectionOptions;
  /** The most that a job may ask for, and what it gets if it does not ask. */
  limits?: Partial<JobLimits>;
  /** Jobs that run at once. By default two for each core, or as many as fit in memory. */
  concurrency?: number;
  /** How often a job is started again after its machine or supervisor was lost, before it fails. 3 by default. */
  retries?: number;
  /** Hears of trouble that the worker recovers from, such as a lost connection. By default it is printed. */
  onError?: (error: Error) => void;
  /** For BullMQ's Worker: `prefix`, `lockDuration`, `stalledInterval`, `removeOnComplete` and so on. */
  bullmq?: Omit<WorkerOptions, "connection" | "concurrency" | "autorun">;
}

export interface QueueWorker {
  /** For its events, and to pause it. */
  readonly bullmq: Worker<JobData, JobResult>;
  /** Resolves after `close`. Rejects if the worker gave up, because no supervisor could be started again. */
  readonly closed: Promise<void>;
  /** Takes no more jobs, waits for those that are running, and ends the supervisor. */
  close(): Promise<void>;
}

/** The supervisor keeps all its scripts within three quarters of the memory, and would stop one job for another's use. */
function defaultConcurrency(cores: number, { memoryMb }: JobLimits): number {
  const bytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const fitting = Math.floor((0.75 * bytes) / (memoryMb * 2 ** 20));
  return Math.max(1, Math.min(2 * cores, fitting));
}

/** Rejects if scripts cannot be run here. The connection is made, and made again, in the background. */
export async function startWorker(options: QueueWorkerOptions): Promise<QueueWorker> {
  const caps = { ...DEFAULT_LIMITS, ...readLimits(options.limits) };
  const { retries = 3, onError = console.error } = options;
  const runner = new Runner(options, caps);
  let fatal: unknown;
  let worker: Worker<JobData, JobResult>;

  try {
    await runner.ready();
    const concurrency = options.concurrency ?? defaultConcurrency(await runner.countCores(), caps);
    worker = new Worker<JobData, JobResult>(
      options.queue,
      async (job, token) => {
        const losses = await countLosses(worker, job);
        if (losses > retries)
          throw new UnrecoverableError(`job started more than allowable limit: it was lost ${losses} times`);
        try {
          // Whatever a script does, its job completes, so BullMQ's `attempts` never applies.
          return await runner.run(job.data);
        } catch (error) {
          onError(new Error(`job ${job.id} goes back to the queue: ${(error as Error).message}`, { cause: error }));
          // A worker that cannot run anything would use up the retries of every job in the queue.
          await runner.ready().catch((reason) => {
            fatal ??= reason;
            void worker.close();
          });
          await saveLosses(worker, job, losses + 1);
          await job.moveToWait(token);
          throw new WaitingError();
        }
      },
      {
        maxStalledCount: retries,
        ...options.bullmq,
        connection: options.connection,
        concurrency,
        autorun: false,
      },
    );
  } catch (error) {
    await runner.close();
    throw error;
  }
  worker.on("error", onError);
  // One that runs before it has ever connected cannot be closed until it has.
  worker.once("ready", () => worker.run().catch(onError));

  const closed = new Promise<void>((resolve) => worker.once("closed", resolve)).then(async () => {
    await runner.close();
    if (fatal) throw fatal;
  });
  return {
    bullmq: worker,
    closed,
    async close() {
      await worker.close();
      await closed;
    },
  };
}
