import { availableParallelism } from "node:os";
import { type ConnectionOptions, WaitingError, Worker, type WorkerOptions } from "bullmq";
import { DEFAULT_LIMITS, type JobData, type JobLimits, type JobResult, readLimits } from "./job.ts";
import { Runner, type RunnerOptions } from "./runner.ts";

export interface QueueWorkerOptions extends RunnerOptions {
  queue: string;
  connection: ConnectionOptions;
  /** The most that a job may ask for, and what it gets if it does not ask. */
  limits?: Partial<JobLimits>;
  /** Jobs that run at once. Two for each core by default. */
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

/** Rejects if scripts cannot be run here. The connection is made, and made again, in the background. */
export async function startWorker(options: QueueWorkerOptions): Promise<QueueWorker> {
  const { concurrency = 2 * availableParallelism(), retries = 3, onError = console.error } = options;
  const caps = { ...DEFAULT_LIMITS, ...readLimits(options.limits) };
  const runner = new Runner(options, caps);
  let fatal: unknown;
  let worker: Worker<JobData, JobResult>;

  try {
    await runner.ready();
    worker = new Worker<JobData, JobResult>(
      options.queue,
      async (job, token) => {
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
          await job.moveToWait(token);
          throw new WaitingError();
        }
      },
      {
        maxStalledCount: retries,
        maxStartedAttempts: retries + 1,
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
