// Gives a context a host: it becomes a sandbox, a program with a channel, or a worker of either. A template is a sandbox
// first, and then each of its forks is.
import { Role } from "../../ipc/context/supervisor.capnp.ts";
import { FrameKind } from "../../ipc/embedding/frame.capnp.ts";
import { type Callback, embed, type HostFetch } from "../embedding/embedding.ts";
import { releasers, unwind } from "../embedding/unwinding.ts";
import { native } from "../native.ts";
import { defineHidden } from "../webidl.ts";
import { reject, resolve, takeUncaught } from "./answers.ts";
import { borrowThrough, forgetBorrowed } from "./borrowed.ts";
import { evaluate, warmCells } from "./cells.ts";
import { fetchStreaming, fetchWhole } from "./fetching.ts";
import { type Configuration, type Handlers, type Received, Standing, unreadable } from "./frames.ts";
import {
  askForModule,
  callAsync,
  callFunction,
  cancelHostCallsOf,
  configureHostCalls,
  hostFunction,
  onAnswer,
  startWaiting,
} from "./host_calls.ts";
import { forgetLent, invoke, pull, release } from "./lent.ts";
import { discardValue, receiveValue } from "./links.ts";
import { type Bag, platform } from "./platform.ts";
import { call, load, run } from "./scripts.ts";
import { findSupplied, publicUrlOf } from "./supplied_modules.ts";
import { askSandboxForModule, fetchThroughSandbox, serveWorkers, stopServingWorkers } from "./workers.ts";

const { apply } = Reflect;

let isPrepared = false;
let isTemplate = false;
let hasModules = false;
let hostFetch: HostFetch | undefined;
/** One object for the template and its forks, so that code which kept it during set-up reaches the sandbox's host. */
let host: Bag = Object.create(null);

function addFunction(path: string): void {
  const names = path.split("\0");
  let group = host;
  for (const name of names.slice(0, -1)) {
    group[name] ??= Object.create(null);
    group = group[name] as Bag;
  }
  Reflect.set(group, names.at(-1) as string, hostFunction(path));
}

function configure([
  functions,
  asyncFunctions,
  suppliesModules,
  servesFetch,
  streamsUploads,
  isLive,
]: Configuration): void {
  if (!Object.isExtensible(host)) {
    host = Object.create(null);
    Reflect.set(globalThis, "host", host);
  }
  for (const name of Object.keys(host)) Reflect.deleteProperty(host, name);
  for (const path of functions.concat(asyncFunctions)) addFunction(path);
  hasModules = suppliesModules;
  hostFetch = undefined;
  if (servesFetch) hostFetch = streamsUploads ? fetchStreaming : fetchWhole;
  configureHostCalls(functions, asyncFunctions, isLive);
  forgetLent();
  forgetBorrowed();
}

function perform(kind: FrameKind, name: string, text: string, value: unknown, target: number): unknown {
  switch (kind) {
    case FrameKind.Call:
      return call(name, value as unknown[]);
    case FrameKind.Invoke:
      return invoke(target, value as unknown[]);
    case FrameKind.Run:
      return run(name, text, value);
    case FrameKind.Eval:
      return evaluate(name, text, value);
    case FrameKind.Load:
      return load(name, text, isTemplate);
    case FrameKind.Pull:
      return pull(target);
    case FrameKind.Cancel:
      return release(target, (value as unknown[] | undefined)?.[0]);
    default:
      throw unreadable();
  }
}

function receive(
  kind: FrameKind,
  id: number,
  name: string,
  text: string,
  value: unknown,
  hasLinks = false,
  target = 0,
): void {
  if (kind === FrameKind.Configure) {
    configure(value as Configuration);
  } else if (kind === FrameKind.Release) {
    for (const link of value as Uint32Array) release(link);
  } else if ((kind < 0 ? ~kind : kind) >= FrameKind.HostReturn) {
    onAnswer([kind, id, name, text, value, hasLinks]);
  } else {
    startWaiting();
    try {
      resolve(id, perform(kind, name, text, hasLinks ? receiveValue(value) : value, target), kind === FrameKind.Pull);
    } catch (error) {
      reject(id, error);
    }
  }
}

const handlers: Handlers = [
  receive,
  (...[, , , , value, hasLinks]: Received) => hasLinks && discardValue(value),
  (scope) => {
    platform.cancelTimersOf(scope);
    cancelHostCallsOf(scope);
    for (const releaseAllOf of releasers) releaseAllOf(scope);
  },
  (outerCall) => {
    unwind(outerCall);
    if (outerCall === 0) platform.afterTermination();
  },
  () => serveWorkers(hasModules, hostFetch),
  (expectsCells) => {
    stopServingWorkers();
    if (expectsCells) warmCells();
  },
];

function bindToCall(callback: Callback): Callback {
  const callId = native.currentCall();
  return function (this: unknown, ...args) {
    native.runForCall(callId, () => apply(callback, this, args));
  };
}

function bindTick(callback: Callback): Callback {
  const callId = native.currentCall();
  return (...args) => {
    if (native.standingOf(callId) !== Standing.silenced)
      native.runForCall(callId, () => apply(callback, undefined, args));
  };
}

const FOR_ALL = {
  // Code that came from the host counts as a file in the current folder.
  referrerOf: (importer: string) => (/^(file|data|blob):/.test(importer) ? importer : platform.ownUrl()),
  publicUrlOf,
  optionFor: (wish: string) => (wish === "node" ? "the option `node`" : `permissions.${wish}`),
};

function prepare(role: Role): void {
  borrowThrough({ callAsync, callFunction });
  defineHidden(globalThis, "host", host);
  embed({
    ...FOR_ALL,
    findModule: (specifier, referrer) => findSupplied(specifier, referrer, hasModules ? askForModule : undefined),
    hostFetch: () => hostFetch,
  });
  if (role === Role.Tab) return;
  defineHidden(globalThis, "require", platform.prepare());
  embed({
    currentCall: native.currentCall,
    bindToCall,
    bindTick,
    isStopped: (callId) => native.standingOf(callId) !== Standing.fine,
    holdCell: (callId, count) => native.holdCall(callId, count, true),
    takeUncaught,
    isTemplate: () => isTemplate,
  });
}

function joinAsWorker(sharesModules: boolean, sharesFetch: boolean): void {
  // A file's neighbours are files, and finding those must not depend on the sandbox being free to answer.
  const mayBeSupplied = (specifier: string, referrer: string) =>
    sharesModules && (referrer.startsWith("host:") || !/^[./]/.test(specifier));
  embed({
    ...FOR_ALL,
    findModule: (specifier, referrer) =>
      mayBeSupplied(specifier, referrer) ? findSupplied(specifier, referrer, askSandboxForModule) : undefined,
    hostFetch: () => (sharesFetch ? fetchThroughSandbox : undefined),
  });
}

export function joinHost(
  role: Role,
  cwd: string,
  cores: number,
  sharesModules: boolean,
  sharesFetch: boolean,
): Handlers | undefined {
  if (role === Role.Worker) return void joinAsWorker(sharesModules, sharesFetch);
  if (!isPrepared) prepare(role);
  isPrepared = true;
  isTemplate = role === Role.Template;
  if (role !== Role.Tab) platform.settleIn(cwd, cores);
  return handlers;
}
