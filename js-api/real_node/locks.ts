// Node.js keeps its locks in its process, and here each thread is a process. So they are the supervisor's.
import { type LockMode, LockRequest, queryLocks } from "../locks/requests.ts";
import { aroundLoading, binding, internal, replace } from "./internals.ts";

aroundLoading("internal/locks", (load) => {
  const locks = binding("locks");
  const { setImmediate } = internal("timers");
  const stolen = () => new Error(locks.LOCK_STOLEN_ERROR);

  replace(locks, "request", () => (name: string, _client, mode: LockMode, steal, ifAvailable, callback) => {
    const onAnswer = (isGranted: boolean) => callback(isGranted ? { name, mode } : null);
    return new LockRequest(name, { mode, steal, ifAvailable }, onAnswer, stolen).released;
  });
  replace(locks, "query", () => () => new Promise((resolve) => setImmediate(resolve, queryLocks())));
  load();
});
