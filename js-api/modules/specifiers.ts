// What the name in an `import` or a `require` means. Names that need a search go to the resolver's bundle.

import { embedding } from "../embedding/embedding.ts";
import { job } from "../global/job.ts";
import { builtins, loadBundle } from "../lazy/lazy.ts";
import { suffixOf } from "../url/file_url.ts";
import { resolveUrl } from "../url/url.ts";
import { isTypeScript } from "./source_kinds.ts";
import { isLoadable, notFound } from "./sources.ts";
import { asInTemplate, isInPackage } from "./template_names.ts";

/** What a package's `browser` field makes of a module by mapping it to `false`. */
export const EMPTY_MODULE = "empty:";

const resolver = () => loadBundle<typeof import("./resolver.bundle.ts")>("resolver");

export function isRelative(specifier: string): boolean {
  const first = specifier.split("/", 1)[0];
  return specifier !== "" && (first === "" || first === "." || first === "..");
}

/** The URL of the built-in module of that name, if there is one. */
export function findBuiltin(specifier: string): string | undefined {
  const url = specifier.startsWith("node:") ? specifier : `node:${specifier}`;
  return builtins.has(url) ? url : undefined;
}

/** Packages and TypeScript are often written for bundlers, which complete a file's name as `require` does. */
function mayOmitEndings(referrer: string): boolean {
  if (!referrer.startsWith("file:")) return false;
  return isInPackage(referrer) || isTypeScript(referrer.slice(0, referrer.length - suffixOf(referrer).length));
}

/** A package may replace even a built-in module, so all its names are searched for. */
function findWithoutFiles(specifier: string, from: string): string | undefined {
  return isInPackage(from) ? undefined : (findBuiltin(specifier) ?? embedding.findModule(specifier, from));
}

/** By the file and the specifier. A copy may have no grant with which to look again. */
const requiredByTemplate = new Map<string, string>();

/** For a package that requires inside a function, and so again in each of the template's copies. */
function requireInPackage(specifier: string, from: string, find: () => string): string {
  const key = `${from}\0${specifier}`;
  if (embedding.isTemplate()) requiredByTemplate.set(key, find());
  return requiredByTemplate.get(key) ?? find();
}

/** Gives a URL. */
export function resolveImport(specifier: string, importer: string): string {
  const known = findWithoutFiles(specifier, importer);
  if (known) return known;
  const referrer = embedding.referrerOf(importer);
  const relative = isRelative(specifier);
  const url = resolveUrl(specifier, relative ? referrer : undefined);
  if (relative && url === undefined) throw notFound(`Cannot load "${specifier}": its importer is not in a folder`);
  if (url === undefined || url.startsWith("node:")) {
    return asInTemplate(specifier, importer, "import", () => resolver().importPackage(specifier, referrer));
  }
  if (!isLoadable(url)) throw notFound(`Cannot load "${specifier}": only file:, data: and blob: URLs can be imported`);
  return relative && mayOmitEndings(referrer) ? resolver().importFile(url, referrer) : url;
}

/** Gives a file's path, or the URL of a module that is not a file. */
export function resolveRequire(specifier: unknown, from: string): string {
  if (typeof specifier !== "string" || specifier === "") {
    const code = specifier === "" ? "ERR_INVALID_ARG_VALUE" : "ERR_INVALID_ARG_TYPE";
    throw Object.assign(new TypeError("require takes the name of a module, as a string"), { code });
  }
  const find = () => resolver().requireName(specifier, from.startsWith("/") ? from : job.path);
  if (isInPackage(from)) return requireInPackage(specifier, from, find);
  return (
    findWithoutFiles(specifier, from) ??
    (isRelative(specifier) ? find() : asInTemplate(specifier, from, "require", find))
  );
}
