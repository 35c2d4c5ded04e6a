// Times the clients that host programs use, and that of Node.js beside isolated-vm.
import { join } from "node:path";
import { type Figure, installPeers, printFigures } from "./peers.ts";
import { printHeading, root, run } from "./support.ts";
import { compareTenants, ISOLATED_VM } from "./tenant.ts";

async function measure(command: string[]): Promise<Figure[]> {
  const figures: Figure[] = [];
  await run(command, (line) => figures.push(JSON.parse(line)), { timeoutMs: 60_000 });
  return figures;
}

async function compareWithIsolatedVm(runs: number): Promise<void> {
  const folder = installPeers("bench-embedding", [ISOLATED_VM]);
  const script = join(import.meta.dirname, "embedding/node.mjs");
  printHeading("", "isolated-vm", "Bulkhead", "Lead");
  for (const part of ["fresh", "calls", "values", "crowd"]) {
    const samples: Figure[][] = [[], []];
    for (let i = 0; i < runs; i++) {
      for (const [j, host] of ["isolatedVm", "bulkhead"].entries()) {
        samples[j]?.push(...(await measure([process.execPath, script, host, folder, part])));
      }
    }
    printFigures(samples);
  }
}

const print = (...command: string[]) => run(command, (line) => console.log(line));
const live = (...parts: string[]) => print(process.execPath, join(import.meta.dirname, "embedding/live.mjs"), ...parts);

/** Each prints a table of its own. */
export const embeddingCases: Record<string, (runs: number) => Promise<unknown>> = {
  embedding: compareWithIsolatedVm,
  "embedding-live": () => live("cells", "callbacks", "streams", "idle"),
  "embedding-on-node": () => print(process.execPath, join(import.meta.dirname, "embedding/on_node.mjs")),
  tenant: compareTenants,
  "soak-calls": () => live("soak"),
  "embedding-python": () => print("env", `PYTHONPATH=${root}/clients/python`, "python3", join(root, "bench/python.py")),
  async "embedding-cpp"() {
    await run(["ninja", "-C", join(root, "build"), "bench-cpp-client"]);
    await print(join(root, "build/bench/bench-cpp-client"));
  },
  queue: () => print(process.execPath, join(root, "bench/queue.ts")),
};
