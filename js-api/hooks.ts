// The runtime's entry. It runs once, at build time, and the snapshot keeps what it leaves behind.
// Its exports are the functions that native code calls: `Hook` in realm.h.
import "./console/console.ts";
import "./random/random.ts";
import { DOMException } from "./errors/dom_exception.ts";
import { type JobFields, job } from "./global/job.ts";
import { shapeGlobalScope } from "./global/scope.ts";
import { lendToBundles } from "./lazy/lazy.ts";
import { MessagePort } from "./messaging/message_port.ts";
import { connectToOwner, receiveScript } from "./messaging/owner.ts";
import { failIfStillAwaiting, runMain } from "./modules/main.ts";
import { type Source, toSource } from "./modules/sources.ts";
import { Format } from "./native.ts";
import { exitNormally } from "./process/process.ts";
import { suffixOf } from "./url/file_url.ts";
import { INTERNAL } from "./webidl.ts";

export { installSharedMemory as prepare, wakeWaiter } from "./atomics/atomics.ts";
export { deserializeObject, serializeObject } from "./clone/clone.ts";
export { formatStack } from "./errors/stack.ts";
export { reportException, reportHandledRejection, reportRejection } from "./errors/uncaught.ts";
export { deliver, deliverClose } from "./messaging/deliver.ts";
export { evaluateSynthetic, fillImportMeta, importDynamically } from "./modules/es_modules.ts";
export { fireTimer, runImmediate, runTicks } from "./timers/timers.ts";

// Last, so that what it imports has no say in the order in which modules run.
import { bundleNames, coreModules } from "#core-modules";

lendToBundles(coreModules, bundleNames);

function inlineSource(): Source {
  const script = receiveScript();
  if (!script) throw new Error("The worker's script did not arrive");
  return { url: script.url, path: "", text: script.source, format: Format.Detect, isJson: false };
}

export function start([
  code,
  path,
  url,
  name,
  format,
  isWorker,
  cwd,
  args,
  cores,
  colorOut,
  colorErr,
]: JobFields): void {
  Object.assign(job, { path, name, isWorker, cwd, args, cores, colorOut, colorErr });
  if (isWorker) connectToOwner();
  shapeGlobalScope();
  runMain(code ? () => toSource(code, suffixOf(url)) : inlineSource, format);
}

export function finish(closed: boolean): never {
  if (!closed) failIfStillAwaiting();
  return exitNormally();
}

export function newPort(): MessagePort {
  return new MessagePort(INTERNAL);
}

export function newDomException(message: string, name: string): DOMException {
  return new DOMException(message, name);
}
