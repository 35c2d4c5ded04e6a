// Preloaded into Node.js: as much of the web's Worker as the cases use, on worker_threads.
const { Worker: Thread, parentPort } = require("node:worker_threads");

globalThis.self ??= parentPort ?? globalThis;
globalThis.Worker = class extends Thread {
  constructor(url) {
    super(url);
    this.on("message", (data) => this.onmessage?.({ data }));
  }
};
