// CommonJS and ES modules importing each other: https://nodejs.org/api/esm.html#interoperability-with-commonjs
import { parse } from "cjs-module-lexer";
import { type Code, Format, type ModuleId, native } from "../native.ts";
import { isObject } from "../webidl.ts";
import { runCommonJs, type Wrapper } from "./commonjs.ts";
import { link, type Module, moduleOf } from "./es_modules.ts";

import { endingOf, readAhead, readFiles, type Source, toSource } from "./sources.ts";
import { EMPTY_MODULE, resolveRequire } from "./specifiers.ts";
import { createSynthetic } from "./synthetic.ts";

const REJECTED = 2;
/** The export that holds all of `module.exports`, in either direction. */
const WHOLE = "module.exports";

const namesByPath = new Map<string, Set<string>>();
/** The CommonJS modules that an import has started, and that have not finished. */
const running = new Set<Module>();

/** What the text shows to be exported, also by the files that it exports again. */
function exportNamesOf({ path, text }: Source): Set<string> {
  const names = new Set<string>();
  namesByPath.set(path, names);
  // Where the lexer or a file fails, running the module will say so, if it matters.
  try {
    const { exports, reexports } = parse(text);
    for (const name of exports) names.add(name);
    for (const specifier of reexports) {
      for (const name of reexportedNames(resolveRequire(specifier, path))) names.add(name);
    }
  } catch {}
  return names;
}

function reexportedNames(path: string): Iterable<string> {
  if (!path.startsWith("/") || endingOf(path) === ".json") return [];
  const known = namesByPath.get(path);
  if (known) return known;
  const code = readFiles([path])[0] as Code;
  readAhead.set(path, code);
  return exportNamesOf(toSource(code));
}

function setExports(id: ModuleId, names: string[], exports: unknown): unknown {
  native.setExport(id, WHOLE, exports);
  for (const name of names) {
    // A getter that throws leaves its export undefined.
    try {
      native.setExport(id, name, (exports as Record<string, unknown>)[name]);
    } catch {}
  }
  return exports;
}

/** `moreNames` gives the names to add when an importer asks for one that `names` lacks. */
function facade(
  url: string,
  names: Iterable<string>,
  run: () => unknown,
  moreNames: (name: string) => string[],
): Module {
  const all = new Set([WHOLE, "default", ...names]);
  const create = () => {
    const own = [...all].slice(2);
    return createSynthetic(url, [WHOLE, ...own], (id) => {
      running.add(module);
      try {
        return setExports(id, own, run());
      } finally {
        running.delete(module);
      }
    });
  };
  const addExport = (wanted: string) => {
    if (all.has(wanted)) return false;
    for (const name of moreNames(wanted)) all.add(name);
    Object.assign(module, { id: create(), linked: false });
    return all.has(wanted);
  };
  const module: Module = { id: create(), url, imports: [], addExport };
  return module;
}

export function commonJsModule(source: Source, wrapper: Wrapper): Module {
  const run = () => runCommonJs(source, wrapper);
  // Node.js gives up here. The module is run ahead of its turn instead, to see what it has.
  return facade(source.url, namesByPath.get(source.path) ?? exportNamesOf(source), run, (wanted) => {
    const exports = run();
    return isObject(exports) && wanted in exports ? [wanted, ...Object.keys(exports)] : [];
  });
}

/** Bundlers let any name be imported from it. */
export function emptyModule(): Module {
  return facade(
    EMPTY_MODULE,
    [],
    () => ({}),
    (wanted) => [wanted],
  );
}

/** Whether linking failed for an export that a CommonJS module turned out to have, so that it can be tried again. */
export function addMissingExport(error: unknown, graph: Module[]): boolean {
  const [, specifier, name] = /module '(.*)' does not provide an export named '(.*)'$/.exec(`${error}`) ?? [];
  const [file] = native.placeOf(error);
  const importer = graph.find(({ url }) => url === file);
  if (name === undefined || !importer) return false;
  const index = native.requestsOf(importer.id).findIndex(([it]) => it === specifier);
  return importer.imports?.[index]?.addExport?.(name) ?? false;
}

function refuseRequire({ path }: Source, why: string, code: string): never {
  throw Object.assign(new Error(`${path} ${why}, so it needs import() instead of require()`), { code });
}

function reachesRunning(root: Module): boolean {
  const seen = new Set([root]);
  for (const { imports = [] } of seen) for (const module of imports) seen.add(module);
  return !running.isDisjointFrom(seen);
}

function evaluateNow(id: ModuleId): Record<string, unknown> {
  const evaluation = native.evaluateModule(id);
  evaluation?.catch(() => {});
  const [state, error] = native.promiseDetails(evaluation) ?? [];
  if (state === REJECTED) throw error;
  return native.namespaceOf(id);
}

/** https://nodejs.org/api/modules.html#loading-ecmascript-modules-using-require */
export function requireModule(source: Source): unknown {
  const module = moduleOf({ ...source, format: Format.Module });
  link(module);
  if (native.isGraphAsync(module.id)) refuseRequire(source, "has a top-level await", "ERR_REQUIRE_ASYNC_MODULE");
  if (running.size > 0 && reachesRunning(module)) {
    refuseRequire(source, "imports a module that is still running", "ERR_REQUIRE_CYCLE_MODULE");
  }
  const namespace = evaluateNow(module.id);
  if (WHOLE in namespace) return namespace[WHOLE];
  if (!("default" in namespace) || "__esModule" in namespace) return namespace;
  // By this mark, code that was compiled to CommonJS knows to take `default`.
  const text = 'export * from "it"; export { default } from "it"; export const __esModule = true;';
  const marked = native.compileModule(text, source.url);
  native.setImports(marked, [module.id]);
  native.linkModule(marked);
  return evaluateNow(marked);
}
