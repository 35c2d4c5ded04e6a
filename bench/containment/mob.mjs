import { startWorker } from "./workers.mjs";

for (let i = 0; i < 100; i++) startWorker("for (;;);");
