// How often a job was lost with its supervisor, worker or machine. The count is BullMQ's own count of stalls, in the
// job's hash. BullMQ never sets it back, nor its count of starts, so a job that is retried by hand would have none left.
import type { Job, Worker } from "bullmq";

const LOSSES = "stc";
/** How many endings the job had behind it when its losses were last set back. */
const ENDINGS = "bulkheadEndings";

type Store = Pick<Worker, "getBackend" | "toKey">;

/** Since the job was added, or last retried by hand. */
export async function countLosses(store: Store, job: Job): Promise<number> {
  // `retry` can set the first back, and a job that completes does not add to the second.
  const endings = `${job.attemptsMade} ${job.stacktrace?.length ?? 0}`;
  if (endings === "0 0") return job.stalledCounter;
  const client = await store.getBackend().client;
  const key = store.toKey(job.id as string);
  if ((await client.hget(key, ENDINGS)) === endings) return job.stalledCounter;
  await client.hset(key, { [ENDINGS]: endings, [LOSSES]: 0 });
  return 0;
}

/** For a loss that BullMQ does not see, because the worker outlives it. The worker must hold the job's lock. */
export async function saveLosses(store: Store, job: Job, losses: number): Promise<void> {
  const client = await store.getBackend().client;
  await client.hset(store.toKey(job.id as string), { [LOSSES]: losses });
}
