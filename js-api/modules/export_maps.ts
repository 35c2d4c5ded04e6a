// The `exports` and `imports` of a package.json: https://nodejs.org/api/esm.html#resolution-algorithm-specification
import { notFound } from "./sources.ts";

export type Verb = "import" | "require";

const CONDITIONS = ["bulkhead", "worker", "browser", "default"];

/** Null if the package hides the name, and undefined if no condition matches. */
type Target = string | null | undefined;

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** PACKAGE_TARGET_RESOLVE */
function choose(target: unknown, verb: Verb, isValid: (target: string) => boolean): Target {
  if (typeof target === "string") return target;
  if (!isObject(target)) return null;
  if (Array.isArray(target)) {
    const choices = target.map((it) => choose(it, verb, isValid));
    return choices.find((it) => it && isValid(it)) ?? choices.at(-1);
  }
  for (const condition in target) {
    const chosen =
      condition === verb || CONDITIONS.includes(condition) ? choose(target[condition], verb, isValid) : undefined;
    if (chosen !== undefined) return chosen;
  }
  return undefined;
}

/** PACKAGE_IMPORTS_EXPORTS_RESOLVE */
function lookUp(map: Record<string, unknown>, name: string, verb: Verb, isValid: (target: string) => boolean): Target {
  if (Object.hasOwn(map, name)) return choose(map[name], verb, isValid);
  const [pattern] = Object.keys(map)
    .filter((key) => {
      const [before, after] = key.split("*") as [string, string?];
      return after !== undefined && name.length >= key.length && name.startsWith(before) && name.endsWith(after);
    })
    .sort((a, b) => b.indexOf("*") - a.indexOf("*") || b.length - a.length);
  if (pattern === undefined) return null;
  const star = pattern.indexOf("*");
  const target = choose(map[pattern], verb, isValid);
  return typeof target === "string"
    ? target.split("*").join(name.slice(star, name.length - (pattern.length - star - 1)))
    : target;
}

const staysInside = (target: string) =>
  target.startsWith("./") && !target.split("/").some((name) => name === ".." || name === "node_modules");
const isImportable = (target: string) => staysInside(target) || !(target.startsWith(".") || target.startsWith("/"));

function check(target: Target, isValid: (target: string) => boolean, what: string, code: string, verb: Verb): string {
  if (target && isValid(target)) return target;
  if (target) throw notFound(`${what} leads out of the package, to "${target}"`, "ERR_INVALID_PACKAGE_TARGET");
  if (target === null) throw notFound(`${what} is not defined`, code);
  throw notFound(`${what} has none of the conditions ${CONDITIONS.toSpliced(-1, 0, verb).join(", ")}`, code);
}

/** `subpath` is "." or starts with "./", and so does the result. */
export function resolveExport(exports: unknown, subpath: string, verb: Verb, folder: string): string {
  const map = isObject(exports) && Object.keys(exports)[0]?.startsWith(".") ? exports : { ".": exports };
  const what = `"${subpath}" in the "exports" of ${folder}/package.json`;
  return check(lookUp(map, subpath, verb, staysInside), staysInside, what, "ERR_PACKAGE_PATH_NOT_EXPORTED", verb);
}

/** `name` starts with "#". The result starts with "./" or names a package. */
export function resolvePrivateImport(imports: unknown, name: string, verb: Verb, folder: string): string {
  const what = `"${name}" in the "imports" of ${folder}/package.json`;
  const target = isObject(imports) ? lookUp(imports, name, verb, isImportable) : null;
  return check(target, isImportable, what, "ERR_PACKAGE_IMPORT_NOT_DEFINED", verb);
}
