import { setImmediate } from "node:timers/promises";
import { runAsWorker } from "synckit";

runAsWorker((a, b) => setImmediate(a + b));
