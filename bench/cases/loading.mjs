// Workers with much code. The runner generates some of it, in a folder beside these cases' own.
import { expect, report, request, timeSteps } from "./support.mjs";

for (const [name, file] of [
  ["200 modules", "../generated/module0.mjs"],
  ["a bundle of 5 MB", "../generated/bundle.mjs"],
  ["lodash", "workers/lodash.mjs"],
  ["zod", "workers/zod.mjs"],
]) {
  const load = async () => {
    const worker = new Worker(new URL(file, import.meta.url), { type: "module" });
    expect((await request(worker, 1)) > 0);
    worker.terminate();
  };
  report(`start a worker with ${name}`, await timeSteps(load, 800), "ms");
}
