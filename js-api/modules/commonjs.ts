// CommonJS modules and `require`, as https://nodejs.org/api/modules.html describes them.
import { withSyntaxPlace } from "../errors/stack.ts";
import { loadBuiltin } from "../lazy/lazy.ts";
import { Fault, Format, native } from "../native.ts";
import { fileUrlToPath, folderOf, pathToFileUrl } from "../url/file_url.ts";
import { requireModule } from "./es_modules.ts";
import { findBuiltin, isRelative, notFound, parseJson, type Source, toError, toSource } from "./sources.ts";

interface Module {
  id: string;
  filename: string;
  path: string;
  exports: unknown;
  loaded: boolean;
}

export type Wrapper = ReturnType<typeof native.compileFunction>;

const PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];
const ENDINGS = ["", ".js", ".json", "/index.js", "/index.json"];

const cache: Record<string, Module | undefined> = Object.create(null);
/** From a path as it was asked for to the file that it led to. */
const resolved = new Map<string, string>();
let main: Module | undefined;

/** Compiles the source as CommonJS. Undefined if it is an ES module, by its name or by its syntax. */
export function compileCommonJs(source: Source): Wrapper | undefined {
  if (source.format === Format.Module) return undefined;
  try {
    return native.compileFunction(source.text, source.path, PARAMETERS);
  } catch (error) {
    if (source.format === Format.Detect && error instanceof SyntaxError && isModuleSyntax(source, error))
      return undefined;
    throw withSyntaxPlace(error);
  }
}

function isModuleSyntax(source: Source, { message }: SyntaxError): boolean {
  if (/outside a module|token 'export'|top level bodies of modules/.test(message)) return true;
  try {
    native.compileModule(source.text, source.url);
    return true;
  } catch {
    return false;
  }
}

function toPath(specifier: unknown, from: Module): string {
  if (typeof specifier !== "string") throw new TypeError("require takes a string");
  if (!isRelative(specifier)) {
    throw notFound(`Cannot find module '${specifier}': only paths can be required`, "MODULE_NOT_FOUND");
  }
  return fileUrlToPath(pathToFileUrl(specifier.startsWith("/") ? specifier : `${from.path}/${specifier}`));
}

function find(path: string, specifier: unknown): Source {
  let refusal: Error | undefined;
  let missing = false;
  for (const ending of path.endsWith("/") ? ["index.js", "index.json"] : ENDINGS) {
    const [code] = native.readCode([path + ending]);
    if (!code) break;
    if (code[0] || code[1] === Fault.Unreadable) return toSource(code);
    if (code[1] === Fault.NotAllowed) refusal ??= toError(code[1], code[2]);
    else missing = true;
  }
  // A name without an ending is refused as it stands, which says nothing if its .js is simply not there.
  if (refusal && (!missing || /\.\w+$/.test(path))) throw refusal;
  throw notFound(`Cannot find module '${specifier}' (${path})`, "MODULE_NOT_FOUND");
}

function createRequire(from: Module): (specifier: unknown) => unknown {
  function require(specifier: unknown): unknown {
    const builtin = findBuiltin(`${specifier}`);
    if (builtin) return loadBuiltin(builtin);
    const path = toPath(specifier, from);
    const known = cache[resolved.get(path) ?? path];
    if (known) return known.exports;
    const source = find(path, specifier);
    resolved.set(path, source.path);
    return runCommonJs(source, source.isJson || cache[source.path] ? undefined : compileCommonJs(source));
  }
  const resolve = (specifier: unknown): string => find(toPath(specifier, from), specifier).path;
  return Object.assign(require, { resolve, cache, main });
}

/** Runs a file once, and returns its exports. Without a `wrapper` it is JSON or an ES module. */
export function runCommonJs(source: Source, wrapper: Wrapper | undefined, isMain = false): unknown {
  const { path } = source;
  if (cache[path]) return cache[path].exports;
  const module: Module = { id: isMain ? "." : path, filename: path, path: folderOf(path), exports: {}, loaded: false };
  if (isMain) main = module;
  cache[path] = module;
  try {
    if (wrapper) wrapper.call(module.exports, module.exports, createRequire(module), module, path, module.path);
    else module.exports = source.isJson ? parseJson(source) : requireModule(source);
    module.loaded = true;
  } finally {
    // Not a `catch`, which would lose the place of a thrown value that is not an Error.
    if (!module.loaded) delete cache[path];
  }
  return module.exports;
}
