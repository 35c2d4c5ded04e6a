export { DEFAULT_LIMITS, type JobData, type JobLimits, type JobResult } from "./job.ts";
export { type QueueWorker, type QueueWorkerOptions, startWorker } from "./worker.ts";
