// The global object: https://html.spec.whatwg.org/multipage/workers.html#the-global-scope
// The snapshot has it in a worker's shape, since workers are many and a tab can take off what it lacks.
import { structuredClone } from "../clone/clone.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { reportError } from "../errors/uncaught.ts";
import { AbortController, AbortSignal } from "../events/abort.ts";
import { Event } from "../events/event.ts";
import { defineEventHandlers, EventTarget } from "../events/event_target.ts";
import { CustomEvent, ErrorEvent, PromiseRejectionEvent } from "../events/events.ts";
import { defineLazyGlobals } from "../lazy/lazy.ts";
import { BroadcastChannel } from "../messaging/broadcast_channel.ts";
import { MessageEvent } from "../messaging/message_event.ts";
import { MessageChannel, MessagePort } from "../messaging/message_port.ts";
import { postMessage } from "../messaging/owner.ts";
import { Worker } from "../messaging/worker.ts";
import { importScripts } from "../modules/main.ts";
import { native } from "../native.ts";
import { process } from "../process/process.ts";
import { Performance, performance } from "../timers/performance.ts";
import {
  clearImmediate,
  clearInterval,
  clearTimeout,
  queueMicrotask,
  setImmediate,
  setInterval,
  setTimeout,
} from "../timers/timers.ts";
import { URLSearchParams } from "../url/search_params.ts";
import { URL } from "../url/url.ts";
import { defineHidden, defineInterface, requireInternal } from "../webidl.ts";
import { location, navigator, WorkerLocation, WorkerNavigator } from "./environment.ts";
import { job } from "./job.ts";
import "./segmenter.ts";

export class WorkerGlobalScope extends EventTarget {
  constructor() {
    requireInternal(undefined);
    super();
  }
}

class DedicatedWorkerGlobalScope extends WorkerGlobalScope {}

defineInterface({ WorkerGlobalScope });
defineInterface({ DedicatedWorkerGlobalScope });

function close(): void {
  native.closeAfterTask();
}

const hidden = {
  AbortController,
  AbortSignal,
  BroadcastChannel,
  CustomEvent,
  DedicatedWorkerGlobalScope,
  DOMException,
  ErrorEvent,
  Event,
  EventTarget,
  MessageChannel,
  MessageEvent,
  MessagePort,
  Performance,
  PromiseRejectionEvent,
  URL,
  URLSearchParams,
  Worker,
  WorkerGlobalScope,
  WorkerLocation,
  WorkerNavigator,
  process,
};
for (const [name, value] of Object.entries(hidden)) defineHidden(globalThis, name, value);

Object.assign(globalThis, {
  clearImmediate,
  clearInterval,
  clearTimeout,
  close,
  crossOriginIsolated: true,
  importScripts,
  isSecureContext: true,
  location,
  name: "",
  navigator,
  performance,
  postMessage,
  queueMicrotask,
  reportError,
  self: globalThis,
  setImmediate,
  setInterval,
  setTimeout,
  structuredClone,
});
defineEventHandlers(globalThis, "error", "unhandledrejection", "rejectionhandled", "message", "messageerror");
Object.setPrototypeOf(globalThis, DedicatedWorkerGlobalScope.prototype);

export function leaveDedicatedScope(prototype: object): void {
  for (const name of ["DedicatedWorkerGlobalScope", "onmessage", "onmessageerror", "postMessage"]) {
    Reflect.deleteProperty(globalThis, name);
  }
  Object.setPrototypeOf(globalThis, prototype);
}

export function shapeGlobalScope(): void {
  if (job.isWorker) {
    if (job.name !== "") Object.assign(globalThis, { name: job.name });
    return;
  }
  // WorkerGlobalScope and importScripts stay: by them, loaders such as Emscripten's know that there is no window.
  leaveDedicatedScope(EventTarget.prototype);
  Reflect.deleteProperty(globalThis, "name");
  defineLazyGlobals<typeof import("../messaging/shared_worker.bundle.ts")>("shared_worker", ["SharedWorker"]);
}
