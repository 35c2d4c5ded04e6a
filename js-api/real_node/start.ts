import { type JobFields, job } from "../global/job.ts";
import { holdOwnScript } from "./code.ts";
import { awaitDebugger } from "./debugging.ts";
import { runMain } from "./evaluating.ts";
import { watchMain } from "./exit.ts";
import { internal, process } from "./internals.ts";
import { runWorker } from "./threads/worker_side.ts";

const { pushAsyncContext, popAsyncContext } = internal("internal/async_hooks");

/** A context's first task. */
export function start(fields: JobFields): void {
  const [code, path, url, name, , isWorker, cwd, args, cores, colorOut, colorErr, terminal] = fields;
  Object.assign(job, { path, url, name, isWorker, cwd, args, cores, colorOut, colorErr, terminal });
  if (code?.[0]) holdOwnScript(path, code);
  // As `node` has them while its script runs.
  pushAsyncContext(1, 0, {});
  if (isWorker) {
    runWorker();
  } else {
    process.argv = [process.execPath, path, ...args];
    awaitDebugger();
    runMain(path, code?.[0] ? code[2] : undefined);
  }
  popAsyncContext(1);
  watchMain();
}
