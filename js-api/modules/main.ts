// Runs a context's own script.

import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { withSyntaxPlace } from "../errors/stack.ts";
import { reportException, reportFatal } from "../errors/uncaught.ts";
import { job } from "../global/job.ts";
import { inspector } from "../inspector/inspector.ts";
import { native } from "../native.ts";
import { resolveUrl } from "../url/url.ts";
import { toDomString } from "../webidl.ts";
import { compileCommonJs, runCommonJs } from "./commonjs.ts";
import { compileModule, linkWithoutRunning } from "./es_modules.ts";
import type { Module } from "./module_record.ts";
import { formatByName, type Source } from "./source_kinds.ts";
import { isLoadable, noteCompiling, readSources } from "./sources.ts";

/** The main module, while its top-level `await` is pending. */
let awaiting: Module | undefined;
let isModuleWorker = false;

function setAwaiting(module: Module | undefined): void {
  awaiting = module;
  native.setAwaiting(module !== undefined);
}

function failToLoad(error: unknown): never {
  native.noteFailureToLoad();
  return reportFatal(error);
}

function evaluate(module: Module, finishLinking?: () => void): void {
  try {
    finishLinking?.();
  } catch (error) {
    failToLoad(error);
  }
  setAwaiting(module);
  native.evaluateModule(module.id)?.then(
    () => setAwaiting(undefined),
    (error: unknown) => {
      setAwaiting(undefined);
      reportException(error, native.placeOf(error));
    },
  );
}

function compileClassic(source: Source): () => unknown {
  const { text, url } = source;
  noteCompiling(url, source);
  try {
    native.compileScript(text, url);
    return native.runCompiledScript;
  } catch (error) {
    throw withSyntaxPlace(error);
  }
}

/** Does all that counts as loading, and returns the function that runs it. */
function prepare(source: Source, asked: Format): () => unknown {
  // A worker's `type` decides what a .js file is. The other endings leave no doubt.
  const format = asked === Format.Detect ? source.format : formatByName(source.path) || asked;
  if (format === Format.Classic) return compileClassic(source);
  const wrapper = format === Format.Module ? undefined : compileCommonJs({ ...source, format });
  if (wrapper) return () => runCommonJs(source, wrapper, null);
  isModuleWorker = job.isWorker;
  const module = compileModule(source);
  const finishLinking = linkWithoutRunning(module);
  // As in Node.js a module runs inside a microtask, so its promises come before its ticks.
  return () => native.enqueueMicrotask(() => evaluate(module, finishLinking));
}

export function runMain(read: () => Source, format: Format): void {
  let run: () => unknown;
  isModuleWorker = false;
  try {
    const source = read();
    job.url = source.url;
    inspector?.awaitStart();
    run = prepare(source, format);
  } catch (error) {
    failToLoad(error);
  }
  run();
}

/** For when the loop has run out. */
export function failIfStillAwaiting(): void {
  if (!awaiting) return;
  const error = new Error("A top-level await can never settle: nothing is left that could resolve it");
  reportFatal(error, native.stalledAwait(awaiting.id));
}

/** https://html.spec.whatwg.org/multipage/workers.html#importing-scripts-and-libraries */
export function importScripts(...specifiers: unknown[]): void {
  if (isModuleWorker) throw new TypeError("A module worker cannot use importScripts, but it can use import");
  const urls = specifiers.map(toDomString).map((specifier) => {
    const url = resolveUrl(specifier, job.url);
    if (url === undefined) throw new DOMException(`"${specifier}" is not a valid URL`, "SyntaxError");
    return url;
  });
  for (const url of urls) compileClassic(fetchClassic(url))();
}

function fetchClassic(url: string): Source {
  try {
    if (!isLoadable(url)) throw new Error(`Cannot load ${url}: it is not a file:, data: or blob: URL`);
    return (readSources([url])[0] as () => Source)();
  } catch (error) {
    throw error instanceof DOMException ? error : new DOMException((error as Error).message, "NetworkError");
  }
}
