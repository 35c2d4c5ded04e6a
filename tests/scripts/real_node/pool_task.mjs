import { threadId } from "node:worker_threads";

export default (n) => ({ square: n * n, threadId, pid: process.pid });
