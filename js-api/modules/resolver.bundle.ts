// Node's resolution, https://nodejs.org/api/modules.html#all-together, with the `browser` field as bundlers have it.

import { Fault } from "../../ipc/context/supervisor.capnp.ts";
import { embedding } from "../embedding/embedding.ts";
import { job } from "../global/job.ts";
import { fileUrlToPath, folderOf, pathToFileUrl, suffixOf } from "../url/file_url.ts";
import { resolveExport, resolvePrivateImport, type Verb } from "./export_maps.ts";
import { foldersUpFrom, joinPath, linkRefusalOf, type Package, packagesAround, packagesAt } from "./packages.ts";
import { expectRequiresOf } from "./prefetch.ts";
import { hasKnownEnding, indexesOf, likeliestNameOf, namesOf, Search } from "./search.ts";
import { isTypeScript } from "./source_kinds.ts";
import { notFound, toError } from "./sources.ts";
import { EMPTY_MODULE, findBuiltin, isRelative } from "./specifiers.ts";
import { isInPackage } from "./template_names.ts";

/** Only to word the error: a package of such a name is used if it is installed. */
const NODE_MODULES = `async_hooks child_process cluster console constants crypto dgram diagnostics_channel dns domain
  http2 https inspector os perf_hooks punycode repl sys tls trace_events tty v8 vm wasi worker_threads zlib`;

const onNode = () => `${embedding.optionFor("node")} gives all of Node's modules`;

interface Request {
  readonly specifier: string;
  /** The file that asks, and its folder. */
  readonly from: string;
  readonly folder: string;
  readonly verb: Verb;
}

/** By verb, folder and specifier. */
const resolved = new Map<string, string>();

function missing({ specifier, from, verb }: Request, why = ""): Error {
  const code = verb === "import" ? "ERR_MODULE_NOT_FOUND" : "MODULE_NOT_FOUND";
  return notFound(`Cannot find module '${specifier}' from ${from}${why && `: ${why}`}`, code);
}

/** What the `browser` field of the packages around `folder` has for the first of the names that it lists. */
function replacementOf(folder: string, names: () => string[]): string | false | undefined {
  if (!isInPackage(`${folder}/`)) return undefined;
  const { replacements } = packagesAround(folder).find((it) => it.replacements.size > 0) ?? {};
  return replacements?.get(names().find((name) => replacements.has(name)) as string);
}

function replacementOfPath(path: string): string | false | undefined {
  const withoutEnding = path.endsWith(".js") ? [path.slice(0, -".js".length)] : [];
  return replacementOf(folderOf(path), () => [...namesOf(path), ...withoutEnding, ...indexesOf(path)]);
}

function follow(replacement: string | false, request: Request): string {
  if (replacement === false) return EMPTY_MODULE;
  if (replacement.startsWith("/")) return findFile(replacement, request);
  const [own] = packagesAround(request.folder);
  // A replacement without "./" is a module or, failing that, a file of the package.
  try {
    return findName({ ...request, specifier: replacement });
  } catch (error) {
    const file = own && new Search().file(joinPath(own.folder, replacement));
    if (file) return file;
    throw error;
  }
}

function findFile(path: string, request: Request): string {
  const search = new Search();
  const found = search.fileOrFolder(path);
  if (found) return found;
  // A name without an ending is refused as it stands, which says nothing if its .js is simply not there.
  const refusal = search.sawMissing && !/\.\w+$/.test(path) ? undefined : search.refusals.get(path);
  const [first] = search.refusals.values();
  if (refusal || !search.sawMissing) throw toError(Fault.NotAllowed, (refusal ?? first) as string);
  throw missing(
    request,
    first && `if it is JSON, or a folder with a package.json, it needs ${embedding.optionFor("read")}`,
  );
}

function replaceFile(path: string, request: Request): string | undefined {
  const replacement = replacementOfPath(path);
  return replacement === undefined ? undefined : follow(replacement, { ...request, folder: folderOf(path) });
}

function findPath(path: string, request: Request): string {
  const replaced = replaceFile(path, request);
  if (replaced) return replaced;
  const found = findFile(path, request);
  return replaceFile(found, request) ?? found;
}

function findInPackage(own: Package, subpath: string, request: Request): string {
  if (own.exports !== undefined) {
    return findFile(joinPath(own.folder, resolveExport(own.exports, subpath, request.verb, own.folder)), request);
  }
  if (subpath !== ".") return findPath(joinPath(own.folder, subpath), request);
  const root = own.replacements.get(`${own.folder}/`);
  if (root !== undefined) return follow(root, { ...request, folder: own.folder });
  const entry = new Search().entryOf(own);
  if (!entry) throw missing(request, `the "main" of ${own.folder}/package.json is not there`);
  return replaceFile(entry, request) ?? entry;
}

function findPrivateImport(request: Request): string {
  const [own] = packagesAround(request.folder);
  if (!own)
    throw missing(
      request,
      `a package.json with "imports" must be readable, which ${embedding.optionFor("read")} grants`,
    );
  const target = resolvePrivateImport(own.imports, request.specifier, request.verb, own.folder);
  if (target.startsWith("./")) return findFile(joinPath(own.folder, target), request);
  return findName({ ...request, specifier: target, folder: own.folder });
}

/** LOAD_NODE_MODULES and LOAD_PACKAGE_SELF */
function findName(request: Request): string {
  const { specifier, folder } = request;
  const builtin = findBuiltin(specifier);
  if (builtin) return builtin;
  if (specifier.startsWith("node:")) {
    throw notFound(`There is no module ${specifier} here; ${onNode()}`, "ERR_UNKNOWN_BUILTIN_MODULE");
  }
  const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  const subpath = specifier === `${name}/` ? "." : `.${specifier.slice(name.length)}`;
  const asSelf = () => {
    const [own] = packagesAround(folder);
    return own?.name === name && own.exports !== undefined ? findInPackage(own, subpath, request) : undefined;
  };
  // A script's own package.json is seldom readable, so it is tried last.
  const self = isInPackage(`${folder}/`) && asSelf();
  if (self) return self;

  const roots = foldersUpFrom(folder)
    .filter((it) => !it.endsWith("/node_modules"))
    .map((it) => `${it}/node_modules`);
  const folders = roots.map((root) => `${root}/${name}`);
  const installed = packagesAt(folders);
  // Going past a link that leads out could find another version of the package.
  const nearest = folders.findIndex((it, i) => installed[i] || linkRefusalOf(it));
  const own = installed[nearest];
  // What lies nearer has no package.json, but may be plain files.
  const plain = (nearest < 0 ? roots : roots.slice(0, own ? nearest : nearest + 1)).map((root) =>
    joinPath(root, specifier),
  );
  const file = new Search().first(
    plain.flatMap((path) => [...(path.endsWith("/") ? [] : [likeliestNameOf(path)]), joinPath(path, "index.js")]),
  );
  if (file) return file;
  if (nearest >= 0 && !own) throw toError(Fault.NotAllowed, linkRefusalOf(folders[nearest] as string) as string);
  const found = own ? findInPackage(own, subpath, request) : asSelf();
  if (found) return found;
  const isNodes = NODE_MODULES.split(/\s+/).includes(name);
  throw missing(
    request,
    isNodes ? `Node's ${name} is not here; ${onNode()}` : "it is in no node_modules that may be read",
  );
}

function find(request: Request): string {
  const { specifier, folder } = request;
  if (isRelative(specifier)) return findPath(joinPath(folder, specifier), request);
  if (specifier.startsWith("#")) return findPrivateImport(request);
  const replacement = replacementOf(folder, () => [specifier]);
  if (replacement === undefined) return findName(request);
  // A stand-in that is not installed is no reason to do without the built-in module.
  try {
    return follow(replacement, request);
  } catch (error) {
    const builtin = findBuiltin(specifier);
    if (builtin) return builtin;
    throw error;
  }
}

/** Gives a file's path, or the URL of a module that is not a file. */
function resolve(specifier: string, from: string, verb: Verb): string {
  const folder = folderOf(from);
  const key = `${verb}\0${folder}\0${specifier}`;
  const result = resolved.get(key) ?? find({ specifier, from, folder, verb });
  resolved.set(key, result);
  return result;
}

const toUrl = (result: string, suffix = "") => (result.startsWith("/") ? pathToFileUrl(result) + suffix : result);

export function requireName(specifier: string, from: string): string {
  if (specifier.startsWith(".")) expectRequiresOf(from);
  return resolve(specifier, from, "require");
}

/** A module that is not a file finds packages from its context's script, or else from the current folder. */
export function importPackage(specifier: string, referrer: string): string {
  const file = [referrer, job.url].find((url) => url.startsWith("file:"));
  return toUrl(resolve(specifier, file ? fileUrlToPath(file) : `${job.cwd}/`, "import"));
}

export function importFile(url: string, referrer: string): string {
  const [path, from] = [fileUrlToPath(url), fileUrlToPath(referrer)];
  // Left unread, so that it is read together with the other imports of its level.
  const isExact = hasKnownEnding(path) && !(isTypeScript(from) && path.endsWith("js"));
  if (isExact && replacementOfPath(path) === undefined) return url;
  return toUrl(resolve(path, from, "import"), suffixOf(url));
}
