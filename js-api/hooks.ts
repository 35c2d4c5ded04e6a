// The runtime's entry. It runs once, at build time, and the snapshot keeps what it leaves behind.
// Its exports are the functions that native code calls: `Hook` in natives.capnp.
import "./console/console.ts";
import "./random/random.ts";
import { installSharedMemory } from "./atomics/atomics.ts";
import { DOMException } from "./errors/dom_exception.ts";
import { installWasmStreaming } from "./fetch/globals.ts";
import "./global/scope.ts";
import { lendToBundles, loadBundle } from "./lazy/lazy.ts";
import { MessagePort } from "./messaging/message_port.ts";
import { failIfStillAwaiting } from "./modules/main.ts";
import { exit } from "./process/exit.ts";
import { INTERNAL } from "./webidl.ts";

export { wakeWaiter } from "./atomics/atomics.ts";
export { deserializeObject, serializeObject } from "./clone/clone.ts";
export { formatStack } from "./errors/stack.ts";
export { reportException, reportHandledRejection, reportRejection } from "./errors/uncaught.ts";
export { rehearse } from "./global/rehearsal.ts";
export { start } from "./global/start.ts";
export { startInspecting } from "./inspector/inspector.ts";
export { deliver, deliverClose } from "./messaging/deliver.ts";
export { fillImportMeta, importDynamically } from "./modules/es_modules.ts";
export { evaluateSynthetic } from "./modules/synthetic.ts";
export { beforeExit } from "./process/exit.ts";
export { fireTimer, runImmediate, runTicks } from "./timers/timers.ts";
export { startTracing } from "./trace/trace.ts";

// Last, so that what it imports has no say in the order in which modules run.
import { bundleNames, coreModules } from "#core-modules";

lendToBundles(coreModules, bundleNames);

export function prepare(): void {
  installSharedMemory();
  installWasmStreaming();
}

/** In a zygote, for scripts that read their input. */
export function loadReaders(): void {
  for (const bundle of ["node_fs", "fs_streams", "node_readline"]) loadBundle(bundle);
}

export function finish(closed: boolean): never {
  if (!closed) failIfStillAwaiting();
  return exit();
}

type Hosted = typeof import("./hosted/hosted.bundle.ts");

export function becomeSandbox(...job: Parameters<Hosted["joinHost"]>): unknown {
  return loadBundle<Hosted>("hosted").joinHost(...job);
}

export function newPort(): MessagePort {
  return new MessagePort(INTERNAL);
}

export function newDomException(message: string, name: string): DOMException {
  return new DOMException(message, name);
}
