// Makes a context the sandbox of a host program. A template is one first, and then each of its forks is.

import { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import { type Callback, embed, type HostFetch } from "../embedding/embedding.ts";
import { job } from "../global/job.ts";
import { shapeGlobalScope } from "../global/scope.ts";
import { createRequire, Module } from "../modules/commonjs.ts";
import { native } from "../native.ts";
import { refreshEnvironment } from "../permissions/globals.ts";
import { forgetSeed } from "../random/random.ts";
import { pathToFileUrl } from "../url/file_url.ts";
import { defineHidden } from "../webidl.ts";
import { beginCall, reject, resolve, takeUncaught } from "./answers.ts";
import { type Configuration, type Received, unreadable } from "./frames.ts";
import { callAsync, configureHostCalls, hostFunction, onAnswer } from "./host_calls.ts";
import { call, load, run } from "./scripts.ts";
import { findSupplied } from "./supplied_modules.ts";

const { apply } = Reflect;

let isTemplate = false;
let hasModules = false;
let hostFetch: HostFetch | undefined;

/** One object for the template and its forks, so that code which kept it during set-up reaches the sandbox's host. */
let host: Record<string, unknown> = Object.create(null);

function configure([functions, asyncFunctions, suppliesModules, servesFetch, hostCalls]: Configuration): void {
  if (!Object.isExtensible(host)) {
    host = Object.create(null);
    Reflect.set(globalThis, "host", host);
  }
  for (const name of Object.keys(host)) Reflect.deleteProperty(host, name);
  for (const name of functions.concat(asyncFunctions)) Reflect.set(host, name, hostFunction(name));
  hasModules = suppliesModules;
  hostFetch = servesFetch ? (((request) => callAsync(FrameKind.FetchCall, "", request)) as HostFetch) : undefined;
  configureHostCalls(functions, asyncFunctions, hostCalls);
}

function perform(kind: FrameKind, name: string, text: string, value: unknown): unknown {
  if (kind === FrameKind.Call) return call(name, value as unknown[]);
  if (kind === FrameKind.Run) return run(name, text, value);
  if (kind === FrameKind.Load) return load(name, text, isTemplate);
  throw unreadable();
}

function receive(kind: FrameKind, id: number, name: string, text: string, value: unknown): void {
  if (kind === FrameKind.Configure) {
    configure(value as Configuration);
  } else if ((kind < 0 ? ~kind : kind) >= FrameKind.HostReturn) {
    onAnswer([kind, id, name, text, value]);
  } else {
    beginCall();
    try {
      resolve(perform(kind, name, text, value));
    } catch (error) {
      reject(error);
    }
  }
}

function bindToCall(callback: Callback): Callback {
  const callId = native.currentCall();
  return function (this: unknown, ...args) {
    native.runForCall(callId, () => apply(callback, this, args));
  };
}

// The zygote may have rehearsed a worker's start.
Object.assign(job, { isWorker: false, cwd: "" });
shapeGlobalScope();
defineHidden(globalThis, "host", host);
defineHidden(globalThis, "require", createRequire(new Module("sandbox.js")));
embed({
  currentCall: native.currentCall,
  bindToCall,
  takeUncaught,
  findModule: (specifier, referrer) => findSupplied(specifier, referrer, hasModules),
  // Code that came from the host counts as a file in the sandbox's current folder.
  referrerOf: (importer) => (/^(file|data|blob):/.test(importer) ? importer : job.url),
  hostFetch: () => hostFetch,
});

/** Returns the function that takes the host's frames. */
export function becomeSandbox(cwd: string, cores: number, asTemplate: boolean): (...frame: Received) => void {
  if (cwd !== job.cwd) {
    const path = `${cwd === "/" ? "" : cwd}/[sandbox]`;
    Object.assign(job, { cwd, path, url: pathToFileUrl(path) });
  }
  job.cores = cores;
  isTemplate = asTemplate;
  forgetSeed();
  refreshEnvironment();
  return receive;
}
