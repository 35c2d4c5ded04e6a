// package.json files, in the form in which Node.js's native code gives them to its loaders.
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { find, formatOf, readFiles } from "./code.ts";
import { binding, errors, type Internal, internal, replace } from "./internals.ts";

type Package = [name?: string, main?: string, type?: string, imports?: string, exports?: string, path?: string];

const { dirname, join, resolve } = internal("path");
const { fileURLToPath } = internal("internal/url");
const { Buffer } = internal("buffer");
const { parsePackageJSON } = binding("modules");

const MAIN_ENDINGS = ["", ".js", ".json", ".node", "/index.js", "/index.json", "/index.node"];
const INDEXES = ["./index.js", "./index.json", "./index.node"];

/** Null where there is none, or none that may be read. Text until it has been parsed. */
const packages = new Map<string, Package | string | null>();

export function forgetPackages(): void {
  packages.clear();
}

/** A fork of a template may have other files, and other grants. */
export function forgetAbsentPackages(): void {
  for (const [path, known] of packages) if (known === null) packages.delete(path);
}

function fetch(paths: string[]): void {
  const unknown = paths.filter((path) => !packages.has(path));
  if (unknown.length === 0) return;
  readFiles(unknown).forEach((code, i) => {
    packages.set(unknown[i] as string, code[0] ? code[2] : null);
  });
}

function packageAt(path: string, isModule?: boolean, importer?: unknown, specifier?: unknown): Package | undefined {
  fetch([path]);
  const known = packages.get(path);
  if (typeof known !== "string") return known ?? undefined;
  const parsed = parsePackageJSON(Buffer.from(known), path, isModule, importer, specifier);
  packages.set(path, parsed);
  return parsed;
}

const toPath = (url: string): string => (url.startsWith("file:") ? fileURLToPath(url) : url);

/** From the nearest outwards. */
function scopesOf(path: string): string[] {
  const scopes = [];
  for (
    let folder = path.endsWith("/") ? resolve(path) : dirname(path);
    !folder.endsWith("/node_modules");
    folder = dirname(folder)
  ) {
    scopes.push(join(folder, "package.json"));
    if (folder === dirname(folder) || packages.get(scopes.at(-1))) break;
  }
  return scopes;
}

function nearestPackage(path: string): Package | undefined {
  const scopes = scopesOf(path);
  fetch(scopes);
  const nearest = scopes.find((scope) => packages.get(scope) !== null);
  return nearest === undefined ? undefined : packageAt(nearest);
}

/** The supervisor tells it even where the package.json may not be read. */
function knownTypeOf(path: string): string | undefined {
  const format = formatOf(path);
  return format === Format.Module ? "module" : format === Format.Commonjs ? "commonjs" : undefined;
}

function typeOf(url: string): string | undefined {
  const path = toPath(url);
  const type = formatOf(path) === undefined ? nearestPackage(path)?.[2] : knownTypeOf(path);
  return type === "none" ? undefined : type;
}

/** Text is the path at which there is none. */
function scopeOf(url: string): Package | string {
  const path = toPath(url);
  const nearest = nearestPackage(path);
  const type = knownTypeOf(path);
  if (type === undefined || type === nearest?.[2]) return nearest ?? "/package.json";
  return [undefined, undefined, type, undefined, undefined, join(dirname(path), "package.json")];
}

replace(internal("internal/modules/package_json_reader"), "getNearestParentPackageJSON", (read) => (path) => {
  const found: Internal = read(path);
  const type = knownTypeOf(path);
  if (type === undefined || type === found.data.type) return found;
  return { data: { __proto__: null, type }, exists: true, path: join(dirname(path), "package.json") };
});

export const packageMethods = {
  readPackageJSON: packageAt,
  getNearestParentPackageJSON: nearestPackage,
  getNearestParentPackageJSONType: typeOf,
  getPackageType: typeOf,
  getPackageScopeConfig: scopeOf,

  /** Gives a place in `MAIN_ENDINGS`, followed by `INDEXES`. */
  legacyMainResolve(folder: string, main: string | undefined, importer: string | undefined): number {
    const names = [...MAIN_ENDINGS.map((ending) => main && main + ending), ...INDEXES];
    const place = names.findIndex((name) => name && typeof find(resolve(folder, name)) === "string");
    if (place >= 0) return place;
    const from = importer === undefined ? "<base unknown>" : toPath(importer);
    throw new errors.codes.ERR_MODULE_NOT_FOUND(resolve(folder, main ?? "index.js"), from, undefined);
  },
};
