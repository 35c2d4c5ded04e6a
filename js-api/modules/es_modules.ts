// https://html.spec.whatwg.org/multipage/webappapis.html#integration-with-the-javascript-module-system
import { embedding } from "../embedding/embedding.ts";
import { addImporter, withCallers, withSyntaxPlace } from "../errors/stack.ts";
import { job } from "../global/job.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { native, RUNTIME_SCHEME } from "../native.ts";
import { fileUrlToPath, folderOf, pathToFileUrl } from "../url/file_url.ts";
import { compileCommonJs, interop, runCommonJs } from "./commonjs.ts";
import type { Module } from "./module_record.ts";
import { endingOf, type Source } from "./source_kinds.ts";
import { compiledSources, isLoadable, noteCompiling, parseJson, readSources } from "./sources.ts";
import { EMPTY_MODULE, resolveImport } from "./specifiers.ts";
import { builtinModule, createSynthetic } from "./synthetic.ts";
import { isInPackage } from "./template_names.ts";

type Origin = [importer: Module, index: number];

interface Request {
  readonly url: string;
  readonly type: string | undefined;
  /** Empty for `import()`. */
  readonly importer: string;
  /** The importer, and which of its requests this is. */
  readonly origin?: Origin;
}

/** By the URL that was asked for, and by the one that links lead to. */
const modules = new Map<string, Module>();

export function compileModule(source: Source): Module {
  const { url } = source;
  noteCompiling(url, source);
  try {
    const module = { id: native.compileModule(source.text, url), url };
    modules.set(url, module);
    return module;
  } catch (error) {
    throw withSyntaxPlace(error);
  }
}

/** For one that has run, and that no other imports. */
export function forgetModule(module: Module): void {
  if (modules.get(module.url) === module) modules.delete(module.url);
  native.forgetModule(module.id);
}

/** V8 would never again run a module that was interrupted, nor settle an import of it. So the next one gets a new copy. */
export function forgetUnfinishedModules(): void {
  for (const [url, { id }] of modules) if (!native.isEvaluated(id)) modules.delete(url);
}

function jsonModule(source: Source): Module {
  const parse = () => (source.path ? runCommonJs(source, undefined) : parseJson(source));
  return { id: createSynthetic(source.url, [], parse), url: source.url, imports: [], isJson: true };
}

function compile(source: Source): Module {
  if (source.isJson) return jsonModule(source);
  if (endingOf(source.path) === ".wasm")
    return loadBundle<typeof import("./wasm.bundle.ts")>("wasm").wasmModule(source);
  const wrapper = compileCommonJs(source);
  return wrapper ? interop().commonJsModule(source, wrapper) : compileModule(source);
}

export function moduleOf(source: Source): Module {
  const module = modules.get(source.url) ?? compile(source);
  modules.set(source.url, module);
  return module;
}

function checkType({ isJson, url }: Module, { type, importer }: Request): void {
  if (type !== undefined && type !== "json") throw new TypeError(`An import's type can only be "json", not "${type}"`);
  if (isJson && !type && !isInPackage(importer)) throw new TypeError(`${url} must be imported with { type: "json" }`);
  if (!isJson && type) throw new TypeError(`${url} is not JSON`);
}

/** Has the error say who asked, since a static import has no frame on the stack. */
function withImporter<T>(origin: Origin | undefined, load: () => T): T {
  try {
    return load();
  } catch (error) {
    if (error instanceof Error && origin) {
      const [{ id, url }, index] = origin;
      addImporter(error, [url, ...native.placeOfRequest(id, index), ""]);
    }
    throw error;
  }
}

function fetchModules(requests: Request[]): Module[] {
  const urls = [...new Set(requests.map(({ url }) => url))].filter((url) => !modules.has(url) && isLoadable(url));
  const sources = new Map(readSources(urls).map((read, i) => [urls[i], read]));
  const load = (url: string): Module => {
    if (isLoadable(url)) return moduleOf((sources.get(url) as () => Source)());
    return url === EMPTY_MODULE ? interop().emptyModule() : builtinModule(url);
  };
  return requests.map((request) =>
    withImporter(request.origin, () => {
      const module = modules.get(request.url) ?? load(request.url);
      modules.set(request.url, module);
      checkType(module, request);
      module.expose?.(compiledSources.get(request.importer)?.text);
      return module;
    }),
  );
}

function requestsOf(module: Module): Request[] {
  return native.requestsOf(module.id).map(([specifier, type], index) => {
    const origin: Origin = [module, index];
    return {
      url: withImporter(origin, () => resolveImport(specifier, module.url)),
      type,
      importer: module.url,
      origin,
    };
  });
}

/** Loads one level of the graph, whose files are read together. */
function loadImports(level: Module[]): void {
  const requests = level.map(requestsOf);
  const fetched = fetchModules(requests.flat());
  let next = 0;
  level.forEach((module, i) => {
    module.imports = (requests[i] as Request[]).map(() => fetched[next++] as Module);
  });
}

/** Loads all that the module needs. Returns what is not linked yet. */
function loadGraph(root: Module): Module[] {
  const seen = new Set([root]);
  for (let level = [root]; level.length > 0; ) {
    loadImports(level.filter(({ imports }) => !imports));
    level = level.flatMap(({ imports }) => imports ?? []).filter((it) => !it.linked && !seen.has(it) && seen.add(it));
  }
  return [...seen];
}

/** If `mayWait`, it gives up at a CommonJS module that has to run first, and returns that. */
function linkGraph(root: Module, graph: Module[], mayWait: boolean): Module[] {
  while (true) {
    for (const { id, imports = [] } of graph) {
      native.setImports(
        id,
        imports.map((it) => it.id),
      );
    }
    try {
      native.linkModule(root.id);
      break;
    } catch (error) {
      const [module, name = ""] = interop().missingExport(error, graph);
      if (module?.addScanned) {
        module.addScanned();
        continue;
      }
      if (mayWait && module?.complete) return [module];
      if (!module?.addExport?.(name)) throw withSyntaxPlace(error);
    }
  }
  for (const module of graph) module.linked = true;
  return [];
}

/**
 * Loads all that the module needs, and connects imports to exports. If that takes running some of it, this returns the
 * rest of the work. Nothing may come between that and the module's evaluation.
 */
export function linkWithoutRunning(root: Module): (() => void) | undefined {
  if (root.linked) return undefined;
  if (!root.imports && native.requestsOf(root.id).length === 0) {
    // A worker's script often imports nothing, and its start is felt.
    native.linkModule(root.id);
    root.linked = true;
    return undefined;
  }
  const graph = loadGraph(root);
  const whole = graph.flatMap((it) =>
    it.imports?.some(({ complete }) => complete) ? interop().importedWhole(it) : [],
  );
  for (const module of whole) module.addScanned?.();
  const wanted = whole.length > 0 ? whole : linkGraph(root, graph, true);
  if (wanted.length === 0) return undefined;
  return () => {
    if (interop().runAhead(root, new Set(wanted))) link(root);
    else linkGraph(root, loadGraph(root), false);
  };
}

/** The module must be evaluated next. */
export function link(root: Module): void {
  linkWithoutRunning(root)?.();
}

async function importModule(specifier: string, referrer: string, type: string | undefined): Promise<unknown> {
  const fetch = () => fetchModules([{ url: resolveImport(specifier, referrer), type, importer: "" }]);
  const [module] = withCallers(fetch) as [Module];
  // Never inside the evaluation of the module that asked.
  await undefined;
  module.complete?.();
  link(module);
  const { id } = module;
  await native.evaluateModule(id);
  return native.namespaceOf(id);
}

/** `referrer` is a module's URL, a CommonJS file's path, or nothing for evaluated text. */
export function importDynamically(specifier: string, referrer: unknown, type: string | undefined): Promise<unknown> {
  const name = typeof referrer === "string" && !referrer.startsWith(RUNTIME_SCHEME) ? referrer : job.url;
  return importModule(specifier, name.startsWith("/") ? pathToFileUrl(name) : name, type);
}

export function fillImportMeta(meta: object, url: string): void {
  const resolve = (specifier: unknown): string => resolveImport(`${specifier}`, url);
  const shown = embedding.publicUrlOf(url);
  const filename = shown.startsWith("file:") ? fileUrlToPath(shown) : undefined;
  Object.assign(meta, filename && { dirname: folderOf(filename), filename }, {
    main: url === job.url,
    resolve,
    url: shown,
  });
  Object.assign(meta, modules.get(url)?.meta);
}
