// https://html.spec.whatwg.org/multipage/webappapis.html#integration-with-the-javascript-module-system
import { withSyntaxPlace } from "../errors/stack.ts";
import { job } from "../global/job.ts";
import { builtins, loadBuiltin } from "../lazy/lazy.ts";
import { Format, type ModuleId, native, RUNTIME_SCHEME } from "../native.ts";
import { fileUrlToPath, folderOf, pathToFileUrl } from "../url/file_url.ts";
import { compileCommonJs, runCommonJs } from "./commonjs.ts";
import { parseJson, readSources, resolveImport, type Source } from "./sources.ts";

export interface Module {
  readonly id: ModuleId;
  readonly url: string;
  readonly isJson: boolean;
  /** Unset until all that it names has been loaded. */
  imports: Module[] | undefined;
  linked: boolean;
}

interface Request {
  readonly url: string;
  readonly type: string | undefined;
  readonly importer: string;
}

const REJECTED = 2;

/** By the URL that was asked for, and by the one that links lead to. */
const modules = new Map<string, Module>();
/** How each module that is not JavaScript, or not an ES module, gets its default export. */
const synthetics = new Map<ModuleId, () => unknown>();

function createSynthetic(url: string, evaluate: () => unknown): ModuleId {
  const id = native.createSyntheticModule(url, ["default"]);
  synthetics.set(id, evaluate);
  return id;
}

export function evaluateSynthetic(id: ModuleId): void {
  native.setExport(id, "default", synthetics.get(id)?.());
}

function addBuiltin(url: string): void {
  const exports = loadBuiltin(url) as Record<string, unknown>;
  const names = Object.keys(exports).filter((name) => name !== "default");
  const id = native.createSyntheticModule(url, ["default", ...names]);
  synthetics.set(id, () => {
    for (const name of names) native.setExport(id, name, exports[name]);
    return exports;
  });
  modules.set(url, { id, url, isJson: false, imports: undefined, linked: false });
}

function compile(source: Source): ModuleId {
  if (source.isJson) return createSynthetic(source.url, () => parseJson(source));
  const wrapper = compileCommonJs(source);
  if (wrapper) return createSynthetic(source.url, () => runCommonJs(source, wrapper));
  try {
    return native.compileModule(source.text, source.url);
  } catch (error) {
    throw withSyntaxPlace(error);
  }
}

export function moduleOf(source: Source): Module {
  const { url, isJson } = source;
  const module = modules.get(url) ?? { id: compile(source), url, isJson, imports: undefined, linked: false };
  modules.set(url, module);
  return module;
}

function checkType({ isJson, url }: Module, type: string | undefined): void {
  if (type !== undefined && type !== "json") throw new TypeError(`An import's type can only be "json", not "${type}"`);
  if (isJson && !type) throw new TypeError(`${url} must be imported with { type: "json" }`);
  if (!isJson && type) throw new TypeError(`${url} is not JSON`);
}

/** Has the error say who asked, since a static import has no frame on the stack. */
function withImporter<T>(importer: string, load: () => T): T {
  try {
    return load();
  } catch (error) {
    if (error instanceof Error && importer !== "") error.stack += `\n    imported by ${importer}`;
    throw error;
  }
}

function fetchModules(requests: Request[]): Module[] {
  for (const { url } of requests) if (builtins.has(url) && !modules.has(url)) addBuiltin(url);
  const urls = [...new Set(requests.map(({ url }) => url))].filter((url) => !modules.has(url));
  const sources = new Map(readSources(urls).map((read, i) => [urls[i], read]));
  return requests.map(({ url, type, importer }) =>
    withImporter(importer, () => {
      const module = modules.get(url) ?? moduleOf((sources.get(url) as () => Source)());
      modules.set(url, module);
      checkType(module, type);
      return module;
    }),
  );
}

function requestsOf({ id, url: importer }: Module): Request[] {
  return native.requestsOf(id).map(([specifier, type]) => ({
    url: withImporter(importer, () => resolveImport(specifier, importer)),
    type,
    importer,
  }));
}

/** Loads one level of the graph with one call to the supervisor. */
function loadImports(level: Module[]): void {
  const requests = level.map(requestsOf);
  const fetched = requests.some((list) => list.length > 0) ? fetchModules(requests.flat()) : [];
  let next = 0;
  level.forEach((module, i) => {
    module.imports = (requests[i] as Request[]).map(() => fetched[next++] as Module);
    native.setImports(
      module.id,
      module.imports.map(({ id }) => id),
    );
  });
}

/** Loads all that the module needs, and connects imports to exports. */
export function link(root: Module): void {
  const seen = new Set([root]);
  for (let level = root.linked ? [] : [root]; level.length > 0; ) {
    loadImports(level.filter(({ imports }) => !imports));
    level = level.flatMap(({ imports }) => imports ?? []).filter((it) => !it.linked && !seen.has(it) && seen.add(it));
  }
  try {
    if (!root.linked) native.linkModule(root.id);
  } catch (error) {
    throw withSyntaxPlace(error);
  }
  for (const module of seen) module.linked = true;
}

async function importModule(specifier: string, referrer: string, type: string | undefined): Promise<unknown> {
  const [module] = fetchModules([{ url: resolveImport(specifier, referrer), type, importer: "" }]) as [Module];
  link(module);
  // Never inside the evaluation of the module that asked.
  await undefined;
  await native.evaluateModule(module.id);
  return native.namespaceOf(module.id);
}

/** `referrer` is a module's URL, a CommonJS file's path, or nothing for evaluated text. */
export function importDynamically(specifier: string, referrer: unknown, type: string | undefined): Promise<unknown> {
  const name = typeof referrer === "string" && !referrer.startsWith(RUNTIME_SCHEME) ? referrer : job.url;
  return importModule(specifier, name.startsWith("/") ? pathToFileUrl(name) : name, type);
}

export function requireModule(source: Source): unknown {
  const module = moduleOf({ ...source, format: Format.Module });
  link(module);
  if (native.isGraphAsync(module.id)) {
    const message = `${source.path} has a top-level await, so it needs import() instead of require()`;
    throw Object.assign(new Error(message), { code: "ERR_REQUIRE_ASYNC_MODULE" });
  }
  const evaluation = native.evaluateModule(module.id);
  evaluation?.catch(() => {});
  const [state, error] = native.promiseDetails(evaluation) ?? [];
  if (state === REJECTED) throw error;
  return native.namespaceOf(module.id);
}

export function fillImportMeta(meta: object, url: string): void {
  const resolve = (specifier: unknown): string => resolveImport(`${specifier}`, url);
  const filename = url.startsWith("file:") ? fileUrlToPath(url) : undefined;
  Object.assign(meta, filename && { dirname: folderOf(filename), filename }, { main: url === job.url, resolve, url });
}
