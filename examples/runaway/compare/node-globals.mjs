// The one global that the scripts use and Node.js lacks.
import { Worker } from "node:worker_threads";

globalThis.Worker = Worker;
