// Makes a context the sandbox of a host program. A template is one first, and then each of its forks is.
import { job } from "../global/job.ts";
import { shapeGlobalScope } from "../global/scope.ts";
import { createRequire, Module } from "../modules/commonjs.ts";
import { native } from "../native.ts";
import { refreshEnvironment } from "../permissions/globals.ts";
import { forgetSeed } from "../random/random.ts";
import { pathToFileUrl } from "../url/file_url.ts";
import { defineHidden } from "../webidl.ts";
import { beginCall, onUncaught, reject, resolve } from "./answers.ts";
import { type Configuration, Frame, type Received, unreadable } from "./frames.ts";
import { callAsync, configureHostCalls, hostFunction, onAnswer } from "./host_calls.ts";
import { call, load, run } from "./scripts.ts";
import { type HostFetch, seams } from "./seams.ts";
import { findSupplied } from "./supplied_modules.ts";

let isTemplate = false;
let hasModules = false;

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
  seams.fetch = servesFetch ? (((request) => callAsync(Frame.FetchCall, "", request)) as HostFetch) : undefined;
  configureHostCalls(functions, asyncFunctions, hostCalls);
}

function perform(kind: Frame, name: string, text: string, value: unknown): unknown {
  if (kind === Frame.Call) return call(name, value as unknown[]);
  if (kind === Frame.Run) return run(name, text, value);
  if (kind === Frame.Load) return load(name, text, isTemplate);
  throw unreadable();
}

function receive(kind: Frame, id: number, name: string, text: string, value: unknown): void {
  if (kind === Frame.Configure) {
    configure(value as Configuration);
  } else if ((kind < 0 ? ~kind : kind) >= Frame.HostReturn) {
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

// The zygote may have rehearsed a worker's start.
Object.assign(job, { isWorker: false, cwd: "" });
shapeGlobalScope();
defineHidden(globalThis, "host", host);
defineHidden(globalThis, "require", createRequire(new Module("sandbox.js")));
seams.calls = { current: native.currentCall, runFor: native.runForCall, fail: onUncaught };
seams.findModule = (specifier, referrer) => findSupplied(specifier, referrer, hasModules);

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
