// Runs the ticker, and beside it one script in a worker thread, with the limits that Node.js offers.
// Usage: node node-host.mjs TICKER_SECONDS SCRIPT MEMORY_MB TERMINATE_AFTER_MS
import { Worker } from "node:worker_threads";

const [script, memoryMb, terminateAfterMs] = process.argv.slice(3);
await import("../ticker.mjs");

const worker = new Worker(script, {
  // Its workers inherit this option too.
  execArgv: ["--import", new URL("./node-globals.mjs", import.meta.url).href],
  resourceLimits: { maxOldGenerationSizeMb: Number(memoryMb) },
});
let reason = "terminate()";
const timer = setTimeout(() => worker.terminate(), Number(terminateAfterMs));
worker.on("error", (error) => {
  reason = error.code ?? error.message;
});
worker.on("exit", () => {
  clearTimeout(timer);
  console.log(`stopped (${reason})`);
});
