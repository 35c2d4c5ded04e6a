// Code from the host, on Node.js's loaders. Each piece has the URL that a file of its name would have in the current folder.
import { Format } from "../../../ipc/context/supervisor.capnp.ts";
import { embedding } from "../../embedding/embedding.ts";
import { evenIfInterrupted } from "../../embedding/unwinding.ts";
import { job } from "../../global/job.ts";
import { describeSource, type Source } from "../../modules/source_kinds.ts";
import { asInTemplate, isInPackage } from "../../modules/template_names.ts";
import { fileUrlToPath, pathToFileUrl } from "../../url/file_url.ts";
import { binding, type Internal, internal, replace, whileReplaced } from "../internals.ts";

const { Module } = internal("internal/modules/cjs/loader");
const { registerHooks } = internal("internal/modules/customization_hooks");
const { makeRequireFunction } = internal("internal/modules/helpers");
const { BuiltinModule } = internal("internal/bootstrap/realm");
const { containsModuleSyntax } = binding("contextify");
const { kErrored, kEvaluating } = binding("module_wrap");
const loaders = internal("internal/modules/esm/loader");

/** By the names that the host knows them by, and by their files' URLs. */
const supplied = new Map<string, { source: Source; fileUrl: string }>();
const suppliedAsFiles = new Map<string, Source>();

export const isModuleSyntax = ({ text, url }: Source): boolean => containsModuleSyntax(text, url, url, false);

function formatOf(source: Source): string {
  if (source.isJson) return "json";
  const isModule = source.format === Format.Detect ? isModuleSyntax(source) : source.format === Format.Module;
  return isModule ? "module" : "commonjs";
}

function load(url: string, context: object, next: Internal): object {
  const source = suppliedAsFiles.get(url);
  return source ? { format: formatOf(source), source: source.text, shortCircuit: true } : next(url, context);
}

export function supplyModule(url: string, text: string): void {
  if (supplied.size === 0) registerHooks({ load });
  const known = { source: describeSource(url, url, text), fileUrl: embedding.publicUrlOf(url) };
  supplied.set(url, known);
  suppliedAsFiles.set(known.fileUrl, known.source);
}

export function suppliedTextAt(url: string): string | undefined {
  const source = supplied.get(url)?.source;
  return source?.typeScript?.original ?? source?.text;
}

/** Those of the host's code that is no supplied module. */
const ownUrls = new Set<string>();

function resolve(specifier: string, context: Internal, next: Internal): object {
  const parent: string = context.parentURL ?? job.url;
  if (Module.isBuiltin(specifier) || isInPackage(parent)) return next(specifier, context);
  const from = suppliedAsFiles.get(parent)?.url ?? (ownUrls.has(parent) ? job.url : parent);
  const fileUrl = supplied.get(embedding.findModule(specifier, from) ?? "")?.fileUrl;
  if (fileUrl !== undefined) return { url: fileUrl, shortCircuit: true };
  if (/^[./#]|:/.test(specifier)) return next(specifier, context);
  let found: Internal;
  const isImport = context.conditions.includes("import");
  const known = asInTemplate(specifier, from, isImport ? "import" : "require", () => {
    found = next(specifier, context);
    return isImport || !found.url.startsWith("file:") ? found.url : fileUrlToPath(found.url);
  });
  return found ?? { url: isImport ? known : pathToFileUrl(known), shortCircuit: true };
}

export function askHostForModules(): void {
  registerHooks({ resolve });
}

const MOST_OWN_URLS = 1024;

function urlOf({ url }: Source): string {
  const own = embedding.publicUrlOf(url);
  // Only a template's set-up needs them, and that has few.
  if (ownUrls.size < MOST_OWN_URLS) ownUrls.add(own);
  return own;
}

function placeAt(module: Internal, path: string): Internal {
  const folder = internal("path").dirname(path);
  // Node.js keeps the URL that it has made of the name.
  module[internal("internal/modules/cjs/loader").kURL] = undefined;
  return Object.assign(module, { filename: path, path: folder, paths: Module._nodeModulePaths(folder) });
}

/** The one that the global `require` belongs to. */
const sandboxModule = new Module("[sandbox]");

export const moveRequireTo = (path: string): void => void placeAt(sandboxModule, path);

/** Returns the global `require`. */
export function prepareLoaders(): unknown {
  // V8 asks the global object how a script without an origin imports.
  const { host_defined_option_symbol: option } = binding("util").privateSymbols;
  (globalThis as Internal)[option] = binding("symbols").vm_dynamic_import_default_internal;
  replace(
    Module.prototype,
    "load",
    (load) =>
      function (path) {
        const finish = evenIfInterrupted(() => this.loaded || delete Module._cache[path]);
        try {
          load.call(this, path);
        } finally {
          finish();
        }
      },
  );
  replace(
    BuiltinModule.prototype,
    "compileForInternalLoader",
    (compile) =>
      function () {
        if (this.loaded || this.loading) return this.exports;
        const finish = evenIfInterrupted(() => Object.assign(this, { loading: false }));
        try {
          return compile.call(this);
        } finally {
          finish();
        }
      },
  );
  return makeRequireFunction(sandboxModule);
}

export async function loadModule(source: Source): Promise<Record<string, unknown>> {
  const loader = loaders.getOrInitializeCascadedLoader();
  // Nothing can import it, so it lives as long as its exports do.
  const running = whileReplaced(
    loader.loadCache,
    "set",
    () => () => {},
    () => loader.eval(source.text, urlOf(source)),
  );
  return (await running).namespace;
}

export function loadCommonJs(source: Source): { exports: unknown } | undefined {
  if (source.format === Format.Detect && isModuleSyntax(source)) return undefined;
  const path = fileUrlToPath(urlOf(source));
  const module = placeAt(new Module(path), path);
  module._compile(source.text, path, "commonjs");
  return module;
}

export function importModule(specifier: string, type?: string): Promise<Record<string, unknown>> {
  return loaders.getOrInitializeCascadedLoader().import(specifier, job.url, { __proto__: null, ...(type && { type }) });
}

/** V8 records an interruption as the error `null`, and would give that to every later import. */
export function forgetUnfinishedModules(): void {
  if (!loaders.isCascadedLoaderInitialized()) return;
  const { loadCache } = loaders.getOrInitializeCascadedLoader();
  for (const [url, jobs] of [...loadCache]) {
    for (const [type, { module }] of Object.entries<Internal>(jobs)) {
      const status = module?.getStatus();
      if (status === kEvaluating || (status === kErrored && module.getError() === null)) loadCache.delete(url, type);
    }
  }
}
