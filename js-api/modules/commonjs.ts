// CommonJS modules and `require`, as https://nodejs.org/api/modules.html describes them.

import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { evenIfInterrupted } from "../embedding/unwinding.ts";
import { withCallers, withSyntaxPlace } from "../errors/stack.ts";
import { builtins, loadBuiltin, loadBundle } from "../lazy/lazy.ts";
import { type Code, native } from "../native.ts";
import { folderOf } from "../url/file_url.ts";
import type { Source } from "./source_kinds.ts";
import { noteCompiling, parseJson, readFiles, sourceOfFile, suppliedSources } from "./sources.ts";
import { EMPTY_MODULE, resolveRequire } from "./specifiers.ts";

export type Wrapper = ReturnType<typeof native.compileFunction>;

const PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];

const cache: Record<string, Module | undefined> = Object.create(null);
let main: Module | undefined;

export const interop = () => loadBundle<typeof import("./interop.bundle.ts")>("interop");

export class Module {
  id: string;
  path: string;
  exports: unknown = {};
  filename: string;
  loaded = false;
  children: Module[] = [];
  /** Null for the main module, and undefined for one that was imported. */
  readonly #parent: Module | null | undefined;

  constructor(filename: string, parent?: Module | null) {
    this.id = parent === null ? "." : filename;
    this.path = folderOf(filename);
    this.filename = filename;
    this.#parent = parent;
  }

  get parent(): Module | null | undefined {
    return this.#parent;
  }

  require(specifier: unknown): unknown {
    const path = withCallers(() => resolveRequire(specifier, this.filename));
    const known = cache[path];
    if (known) return known.exports;
    if (builtins.has(path)) return loadBuiltin(path);
    if (path === EMPTY_MODULE) return {};
    const source = suppliedSources.get(path) ?? withCallers(() => sourceOfFile(path, readFiles([path])[0] as Code));
    return runCommonJs(source, source.isJson ? undefined : compileCommonJs(source), this);
  }
}

/** Compiles the source as CommonJS. Undefined if it is an ES module, by its name or by its syntax. */
export function compileCommonJs(source: Source): Wrapper | undefined {
  if (source.format === Format.Module) return undefined;
  noteCompiling(source.path, source);
  try {
    return native.compileFunction(source.text, source.path, PARAMETERS);
  } catch (error) {
    if (source.format === Format.Detect && error instanceof SyntaxError && isModuleSyntax(source, error))
      return undefined;
    throw withSyntaxPlace(error);
  }
}

export function isModuleSyntax(source: Source, { message }: SyntaxError): boolean {
  if (/outside a module|token 'export'|top level bodies of modules/.test(message)) return true;
  try {
    native.compileModule(source.text, source.url);
    return true;
  } catch {
    return false;
  }
}

export function createRequire(from: Module): (specifier: unknown) => unknown {
  const require = (specifier: unknown): unknown => from.require(specifier);
  require.resolve = (specifier: unknown): unknown => {
    const path = withCallers(() => resolveRequire(specifier, from.filename));
    return path.startsWith("/") ? path : specifier;
  };
  require.cache = cache;
  require.main = main;
  return require;
}

/** Runs a file once, and returns its exports. Without a `wrapper` it is JSON or an ES module. */
export function runCommonJs(source: Source, wrapper: Wrapper | undefined, parent?: Module | null): unknown {
  const { path } = source;
  if (cache[path]) return cache[path].exports;
  const module = new Module(path, parent);
  if (parent === null) main = module;
  parent?.children.push(module);
  const finish = evenIfInterrupted(() => module.loaded || delete cache[path]);
  cache[path] = module;
  try {
    if (wrapper) wrapper.call(module.exports, module.exports, createRequire(module), module, path, module.path);
    else module.exports = source.isJson ? parseJson(source) : interop().requireModule(source);
    module.loaded = true;
  } finally {
    // Not a `catch`, which would lose the place of a thrown value that is not an Error.
    finish();
  }
  return module.exports;
}
