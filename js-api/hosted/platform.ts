// All that this folder needs from the kind of context that it runs in, beyond its own natives.
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { inspect } from "../console/inspect.ts";
import { decodeUtf8, encodeUtf8 } from "../encoding/utf8.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { addFrame } from "../errors/frames.ts";
import { withSyntaxPlace } from "../errors/stack.ts";
import { job } from "../global/job.ts";
import { shapeGlobalScope } from "../global/scope.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { BroadcastChannel } from "../messaging/broadcast_channel.ts";
import { compileCommonJs, createRequire, isModuleSyntax, Module } from "../modules/commonjs.ts";
import {
  compileModule,
  forgetModule,
  forgetUnfinishedModules,
  importDynamically,
  link,
} from "../modules/es_modules.ts";
import { describeSource, type Source } from "../modules/source_kinds.ts";
import { compiledSources, suppliedSources } from "../modules/sources.ts";
import { native } from "../native.ts";
import { refreshEnvironment } from "../permissions/globals.ts";
import { forgetSeed } from "../random/random.ts";
import { cancelTimersOf } from "../timers/timers.ts";
import { pathToFileUrl } from "../url/file_url.ts";

export type { Source };
export type Bag = Record<string, unknown>;

type Fetch = typeof import("../fetch/fetch.bundle.ts");
const fetchBundle = () => loadBundle<Fetch>("fetch");
const typeScript = () => loadBundle<typeof import("../modules/typescript.bundle.ts")>("typescript");

/** The standard's members that a Request or a Response is read by. */
export interface HttpMessage {
  readonly method: string;
  readonly url: string;
  readonly status: number;
  readonly statusText: string;
  readonly type: string;
  readonly headers: Iterable<string[]>;
  readonly body: unknown;
  readonly bodyUsed: boolean;
}

/** The standard's members of a BroadcastChannel. */
export interface Broadcast {
  onmessage: ((event: { data: never }) => void) | null;
  postMessage(message: unknown): void;
  close(): void;
}

const MOST_MAPPED = 64;
const mappedNames = new Set<string>();

/** A host may well give each of a million jobs its own name, so only the latest keep their source maps. */
function keepForStacks(source: Source): Source {
  mappedNames.delete(source.url);
  compiledSources.delete(source.url);
  if (source.typeScript === undefined && !source.text.includes("sourceMappingURL=")) return source;
  mappedNames.add(source.url);
  compiledSources.set(source.url, source);
  const [oldest] = mappedNames;
  if (mappedNames.size > MOST_MAPPED && mappedNames.delete(oldest as string)) compiledSources.delete(oldest as string);
  return source;
}

export const platform = {
  // Becoming a sandbox

  /** Once. Returns the global `require`. */
  prepare(): unknown {
    // The zygote may have rehearsed a worker's start.
    Object.assign(job, { isWorker: false, cwd: "" });
    shapeGlobalScope();
    return createRequire(new Module("sandbox.js"));
  },
  /** For a template, and again for each of its forks. */
  settleIn(cwd: string, cores: number): void {
    if (cwd !== job.cwd) {
      const path = `${cwd === "/" ? "" : cwd}/[sandbox]`;
      Object.assign(job, { cwd, path, url: pathToFileUrl(path) });
    }
    job.cores = cores;
    forgetSeed();
    refreshEnvironment();
  },
  cwd: () => job.cwd,
  /** That of a file in the sandbox's current folder, or of a program's or a worker's own script. */
  ownUrl: () => job.url,
  pathToFileUrl,

  // Code from the host

  /** JavaScript, even if the name says that the text is TypeScript. */
  describeSource: (name: string, text: string) => keepForStacks(describeSource(name, name, text)),
  /** Takes the types out, whatever the name says, and keeps imports that nothing uses. */
  stripCell: (name: string, text: string) =>
    keepForStacks(typeScript().cellToJavaScript({ url: name, path: name, text, format: Format.Detect, isJson: false })),
  isModuleSyntax,
  /** Gives its namespace. */
  async loadModule(source: Source): Promise<Bag> {
    const module = compileModule(source);
    try {
      link(module);
      await native.evaluateModule(module.id);
      return native.namespaceOf(module.id);
    } finally {
      // Nothing can import it, so it lives as long as its exports do.
      forgetModule(module);
      keepForStacks(source);
    }
  },
  /** Undefined, having run nothing, if it turns out to be an ES module. */
  loadCommonJs(source: Source): { exports: unknown } | undefined {
    const wrapper = compileCommonJs(source);
    if (!wrapper) return undefined;
    keepForStacks(source);
    const module = new Module(source.path);
    wrapper.call(module.exports, module.exports, createRequire(module), module, source.path, job.cwd);
    return module;
  },
  importModule: (specifier: string, type?: string) => importDynamically(specifier, undefined, type) as Promise<Bag>,
  suppliedTextAt(url: string): string | undefined {
    const source = suppliedSources.get(url);
    return source?.typeScript?.original ?? source?.text;
  },
  supplyModule: (url: string, text: string): void => void suppliedSources.set(url, describeSource(url, url, text)),

  // Interrupting

  cancelTimersOf,
  /** A task has been terminated, perhaps while a module was running. */
  afterTermination: forgetUnfinishedModules,

  // Errors and values

  DOMException,
  isError: (value: unknown): value is Error => native.isNativeError(value) || value instanceof DOMException,
  isProxy: (object: object) => native.proxyDetails(object) !== undefined,
  /** Pending, fulfilled or rejected. */
  stateOf: (promise: unknown): [state: 0 | 1 | 2, result: unknown] | undefined => native.promiseDetails(promise),
  inspect: (value: unknown) => inspect(value),
  printError: (text: string) => native.print(Stream.Err, text),
  withSyntaxPlace,
  /** Counted from one. */
  lineOf: (error: SyntaxError) => native.placeOf(error)[1],
  addFrame: (error: Error, file: string, line: number, column: number) => addFrame(error, [file, line, column, ""]),
  encodeUtf8,
  decodeUtf8,

  // Classes, which are loaded when they are first asked for

  openBroadcast: (name: string) => new BroadcastChannel(name) as unknown as Broadcast,
  get ReadableStream() {
    return loadBundle<typeof import("../streams/streams.bundle.ts")>("streams").ReadableStream;
  },
  get Request() {
    return fetchBundle().Request;
  },
  get Response() {
    return fetchBundle().Response;
  },
  /** Uses up a body that is there whole and is no longer than that, which spares a stream. Undefined for any other. */
  takeWholeBody: (message: HttpMessage, longest: number) => fetchBundle().takeContent(message, longest),

  loadCells: () => loadBundle<typeof import("./cell_syntax.bundle.ts")>("cell_syntax"),
};
