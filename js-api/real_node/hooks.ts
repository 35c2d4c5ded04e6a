// The entry of the runtime on Node.js. It runs in the zygote, once Node.js has started from its snapshot.
// Its exports are the functions that native code calls: those of `Hook` in natives.capnp that this kind of context
// uses, and a few for worker/node/environment.cc. A file in instead/ takes the place of the web kind's at that path.
import "../random/random.ts";
import "./files.ts";
import "./loader.ts";
import "./locks.ts";
import "./network.ts";
import "./process.ts";
import "./refusals.ts";
import "./stacks.ts";
import "./stdio.ts";
import "./threads/install.ts";
import "./vm.ts";
import { installSharedMemory } from "../atomics/atomics.ts";
import { lendToBundles, loadBundle } from "../lazy/lazy.ts";
import { binding } from "./internals.ts";
import { noteAtomics } from "./threads/shared_memory.ts";

export { wakeWaiter } from "../atomics/atomics.ts";
export { startInspecting } from "./debugging.ts";
export { beforeExit, exitWith, finish } from "./exit.ts";
export { prepareToFork, takeJob } from "./forks.ts";
export { start } from "./start.ts";
export { deserializeObject, platformMark, serializeObject } from "./threads/objects.ts";
export { deliver, deliverClose, newPort } from "./threads/ports.ts";
export { startTracing } from "./tracing.ts";
export { loadAhead, rehearse } from "./warm_up.ts";

// Last, so that what it imports has no say in the order in which modules run.
import { bundleNames, coreModules } from "#core-modules";

lendToBundles(coreModules, bundleNames);

type Hosted = typeof import("../hosted/hosted.bundle.ts");

export function becomeSandbox(...job: Parameters<Hosted["joinHost"]>): unknown {
  return loadBundle<Hosted>("hosted").joinHost(...job);
}

export function prepare(): void {
  installSharedMemory();
  noteAtomics();
}

export function newDomException(message: string, name: string): Error {
  return new (binding("messaging").DOMException)(message, name);
}
