// CommonJS and ES modules importing each other: https://nodejs.org/api/esm.html#interoperability-with-commonjs
import { parse } from "cjs-module-lexer";
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { evenIfInterrupted } from "../embedding/unwinding.ts";
import { type Code, type ModuleId, native } from "../native.ts";
import { isObject } from "../webidl.ts";
import { runCommonJs, type Wrapper } from "./commonjs.ts";
import { link, moduleOf } from "./es_modules.ts";
import type { Module } from "./module_record.ts";
import { endingOf, type Source } from "./source_kinds.ts";
import { readAhead, readFiles, toSource } from "./sources.ts";
import { EMPTY_MODULE, resolveRequire } from "./specifiers.ts";
import { createSynthetic } from "./synthetic.ts";

export { importedWhole, runAhead } from "./run_ahead.ts";

const REJECTED = 2;
/** The export that holds all of `module.exports`, in either direction. */
const WHOLE = "module.exports";

/** Scanning a longer text takes about as long as running it, so that waits until an import names an export. */
const LONGEST_SCANNED_AT_ONCE = 32 * 1024;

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

/** All that an `import` of a name would find in it, apart from what every object or function has. */
function namesIn(exports: unknown): string[] {
  if (!isObject(exports) || Array.isArray(exports) || ArrayBuffer.isView(exports)) return [];
  // With a `then`, import() would not give the namespace.
  const unwanted = ["constructor", "then"];
  if (typeof exports === "function") unwanted.push("arguments", "caller", "length", "name", "prototype");
  const names: string[][] = [];
  for (let it = exports; it && it !== Object.prototype && it !== Function.prototype; it = Object.getPrototypeOf(it)) {
    names.push(Object.getOwnPropertyNames(it));
  }
  return names.flat().filter((name) => !unwanted.includes(name));
}

/** `has` says whether an export that `scan` does not find can be added. */
function facade(
  url: string,
  scan: () => Iterable<string>,
  scansAtOnce: boolean,
  load: () => unknown,
  has: (exports: unknown, name: string) => boolean,
): Module {
  const all = new Set([WHOLE, "default", ...(scansAtOnce ? scan() : [])]);
  let outcome: (() => unknown) | undefined;
  /** However soon it is run, it runs once, and an error is thrown again in its turn. */
  const run = () => {
    if (outcome) return outcome();
    const finish = evenIfInterrupted(() => running.delete(module));
    running.add(module);
    try {
      const exports = load();
      outcome = () => exports;
      return exports;
    } catch (error) {
      outcome = () => {
        throw error;
      };
      throw error;
    } finally {
      finish();
    }
  };
  const create = () => {
    const own = [...all].slice(2);
    return createSynthetic(url, [WHOLE, ...own], (id) => setExports(id, own, run()));
  };
  const add = (more: string[]) => {
    const { size } = all;
    for (const name of more) all.add(name);
    if (all.size > size) Object.assign(module, { id: create(), linked: false });
  };
  const addExport = (wanted: string) => {
    if (all.has(wanted) || !has(run(), wanted)) return false;
    add([wanted, ...namesIn(run())]);
    return true;
  };
  const addScanned = () => {
    module.addScanned = undefined;
    add([...scan()]);
  };
  const complete = () => {
    if (running.has(module)) return module.addScanned?.();
    module.complete = undefined;
    add(namesIn(run()));
  };
  const module: Module = { id: create(), url, imports: [], addExport, complete };
  if (!scansAtOnce) module.addScanned = addScanned;
  return module;
}

export function commonJsModule(source: Source, wrapper: Wrapper): Module {
  // Node.js stops at the names in the text. The module is run ahead of its turn instead, to see what it has.
  return facade(
    source.url,
    () => namesByPath.get(source.path) ?? exportNamesOf(source),
    source.text.length <= LONGEST_SCANNED_AT_ONCE,
    () => runCommonJs(source, wrapper),
    (exports, name) => isObject(exports) && name in exports,
  );
}

/** Bundlers let any name be imported from it. */
export function emptyModule(): Module {
  return facade(
    EMPTY_MODULE,
    () => [],
    true,
    () => ({}),
    () => true,
  );
}

/** The module and the name, if linking failed for want of an export. */
export function missingExport(error: unknown, graph: Module[]): [module?: Module, name?: string] {
  const [, specifier, name] = /module '(.*)' does not provide an export named '(.*)'$/.exec(`${error}`) ?? [];
  const [file] = native.placeOf(error);
  const importer = graph.find(({ url }) => url === file);
  if (name === undefined || !importer) return [];
  const index = native.requestsOf(importer.id).findIndex(([it]) => it === specifier);
  return [importer.imports?.[index], name];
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
