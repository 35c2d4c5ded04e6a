// Makes a fork of the zygote, which Node.js takes for a main thread, into a worker.
import { native } from "../../native.ts";
import { awaitDebugger } from "../debugging.ts";
import { evaluate } from "../evaluating.ts";
import { ending, exitWith } from "../exit.ts";
import { binding, type Internal, internal, process, replace, whileReplaced } from "../internals.ts";
import { Control, EXIT, type Settings, thread } from "./control.ts";
import { valuesOf } from "./options.ts";
import { answer, QUESTION } from "./questions.ts";
import { loadWithSharedMemory } from "./shared_memory.ts";

const { Module } = internal("internal/modules/cjs/loader");

const NOT_IN_WORKERS = ["abort", "chdir", "initgroups", "setegid", "seteuid", "setgid", "setgroups", "setuid"];
const ONLY_IN_TABS = ["_debugEnd", "_debugProcess", "_startProfilerIdleNotifier", "_stopProfilerIdleNotifier"];

export let controlOfWorker: Control;

function takeIdentity({ threadId, threadIds, name, resourceLimits }: Settings, message: Internal): void {
  thread.ids = threadIds;
  const identity = { isMainThread: false, isInternalThread: message.isInternal, threadId, threadName: name };
  const threads = internal("worker_threads");
  for (const [key, value] of Object.entries(identity)) Object.defineProperty(binding("worker"), key, { value });
  Object.assign(internal("internal/worker"), identity).assignEnvironmentData(message.environmentData);
  Object.assign(threads, identity, { resourceLimits });
  if (!message.isInternal) Object.assign(threads, { parentPort: message.publicPort, workerData: message.workerData });

  // It has kept the identity of a main thread.
  const routing = internal("internal/bootstrap/realm").BuiltinModule.map.get("internal/worker/messaging");
  loadWithSharedMemory(routing);
  routing.exports.setupMainThreadPort(message.mainThreadPort);
  threads.postMessageToThread = routing.exports.postMessageToThread;
  // The zygote may have imported it.
  const builtin = internal("internal/bootstrap/realm").BuiltinModule.map.get("worker_threads");
  if (builtin.module) builtin.syncExports();
}

function takeProcess({ cwd, env, execArgv }: Settings): void {
  if (cwd !== process.cwd()) process.chdir(cwd);
  if (env) {
    for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
    // Setting `TZ` makes Node.js look for the time zone anew.
    for (const [name, value] of Object.entries(env)) if (process.env[name] !== value) process.env[name] = value;
  }
  process.execArgv = execArgv;
  const { unavailable } = internal("internal/process/worker_thread_only");
  for (const name of NOT_IN_WORKERS) process[name] = unavailable(`process.${name}()`);
  for (const name of ONLY_IN_TABS) delete process[name];
  // The channel to a parent process is the main thread's.
  if (process.env.NODE_CHANNEL_FD) {
    for (const name of ["send", "disconnect"]) process[name] = unavailable(`process.${name}()`);
    for (const name of ["channel", "connected"])
      Object.defineProperty(process, name, { get: unavailable(`process.${name}`) });
  }
  const refuseMask = unavailable("Setting process.umask()");
  replace(process, "umask", (umask) => (mask) => (mask === undefined ? umask() : refuseMask()));
}

function takeStreams({ piped }: Settings, hasInput: boolean): void {
  let streams: Internal;
  const { createWorkerStdio, kStdioWantsMoreDataCallback } = internal("internal/worker/io");
  const streamOf = (name: string) => {
    if (!streams) {
      streams = createWorkerStdio();
      if (!hasInput) streams.stdin.push(null);
      process.on("exit", () => {
        for (const stream of [streams.stdout, streams.stderr]) stream[kStdioWantsMoreDataCallback]();
      });
    }
    return streams[name];
  };
  for (const name of ["stdin", "stdout", "stderr"]) {
    if (name === "stdin" || piped[name]) Object.defineProperty(process, name, { get: () => streamOf(name) });
  }
  controlOfWorker.on("message", (message) => {
    if (message.type === QUESTION) return answer(controlOfWorker, message);
    const { stream, chunks } = message;
    if (!chunks) return streamOf(stream)[kStdioWantsMoreDataCallback]();
    for (const { chunk, encoding } of chunks) streamOf(stream).push(chunk, encoding);
  });
  controlOfWorker.start();
}

/** An uncaught error is its owner's to report. */
function reportEnds(): void {
  ending.onExit = (code) => code === 0 || controlOfWorker.postMessage({ type: EXIT, code });
  ending.onUncaught.push((error) => {
    try {
      controlOfWorker.postMessage({
        type: "errorMessage",
        error: internal("internal/error_serdes").serializeError(error),
      });
    } catch {
      controlOfWorker.postMessage({ type: "couldNotSerializeError" });
    }
    // The listeners of `exit` have had their say, unless one for the error has thrown.
    exitWith(process._exiting ? Number(process.exitCode ?? 1) : 1);
  });
}

/** For `module.register`. The zygote has started the loaders already, which cannot be done twice. */
function runLoaderHooks(workerData: unknown, port: unknown): void {
  const forbidAnother = () => () => internal("internal/modules/esm/utils").initializeESM(false);
  const load = () => internal("internal/modules/esm/worker");
  whileReplaced(
    internal("internal/process/pre_execution"),
    "initializeModuleLoaders",
    forbidAnother,
    load,
  )(workerData, port);
}

function runScript({ doEval, filename, argv = [], workerData, publicPort, settings }: Internal): void {
  const { runEntryPointWithESMLoader } = internal("internal/modules/run_main");
  if (doEval === "internal") return void runLoaderHooks(workerData, publicPort);
  if (doEval === "data-url") {
    process.argv = [process.execPath, ...argv];
    runEntryPointWithESMLoader((loader: Internal) =>
      loader.import(filename, undefined, { __proto__: null }, undefined, true),
    );
    return;
  }
  process.argv = [process.execPath, doEval ? "[worker eval]" : filename, ...argv];
  if (!doEval) return void Module.runMain(filename);
  evaluate("[worker eval]", filename, valuesOf(settings.options, "--input-type").at(-1));
}

export function runWorker(): void {
  controlOfWorker = new Control(() => {});
  native.openOwnerPort(controlOfWorker.port);
  const message: Internal = native.takeFirstMessage(controlOfWorker.port);
  if (!message) exitWith(1);
  const settings: Settings = message.settings;
  reportEnds();
  takeIdentity(settings, message);
  takeProcess(settings);
  takeStreams(settings, message.hasStdin);
  controlOfWorker.postMessage({ type: "upAndRunning" });
  awaitDebugger();

  const required = valuesOf(settings.options, "--require", "-r");
  if (required.length > 0) Module._preloadModules(required);
  const imported = message.isInternal ? [] : valuesOf(settings.options, "--import");
  if (imported.length === 0) return void runScript(message);
  internal("internal/modules/run_main").runEntryPointWithESMLoader(async (loader: Internal) => {
    for (const specifier of imported) await loader.import(specifier, internal("internal/util").getCWDURL().href, {});
    runScript(message);
  });
}
