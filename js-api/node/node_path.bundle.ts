// https://nodejs.org/api/path.html, for POSIX.
import { process } from "../process/process.ts";
import { validateObject, validateString } from "./node.bundle.ts";

interface Parts {
  root: string;
  dir: string;
  base: string;
  ext: string;
  name: string;
}

function isAbsolute(path: string): boolean {
  validateString(path, "path");
  return path.startsWith("/");
}

function namesOf(path: string): string[] {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== "" && name !== "." && !(name === ".." && path.startsWith("/"))) names.push(name);
  }
  return names;
}

function normalize(path: string): string {
  const root = isAbsolute(path) ? "/" : "";
  const body = namesOf(path).join("/");
  if (root && !body) return root;
  return root + (body || ".") + (path.endsWith("/") ? "/" : "");
}

function join(...paths: string[]): string {
  for (const path of paths) validateString(path, "path");
  return normalize(paths.filter(Boolean).join("/"));
}

export function resolve(...paths: string[]): string {
  const start = paths.findLastIndex(isAbsolute);
  return `/${namesOf((start < 0 ? [process.cwd(), ...paths] : paths.slice(start)).join("/")).join("/")}`;
}

function relative(from: string, to: string): string {
  const [source, target] = [namesOf(resolve(from)), namesOf(resolve(to))];
  let shared = 0;
  while (shared < source.length && source[shared] === target[shared]) shared++;
  return [...source.slice(shared).fill(".."), ...target.slice(shared)].join("/");
}

/** Where the last name starts and ends. */
function lastName(path: string): [start: number, end: number] {
  validateString(path, "path");
  let end = path.length;
  while (path[end - 1] === "/") end--;
  return [end === 0 ? 0 : path.lastIndexOf("/", end - 1) + 1, end];
}

function dirname(path: string): string {
  const [start] = lastName(path);
  if (start <= 1) return isAbsolute(path) ? "/" : ".";
  return start === 2 && isAbsolute(path) ? "//" : path.slice(0, start - 1);
}

function basename(path: string, suffix = ""): string {
  validateString(suffix, "suffix");
  const [start, end] = lastName(path);
  const name = path.slice(start, end);
  if (suffix === path) return "";
  return name !== suffix && name.endsWith(suffix) ? name.slice(0, name.length - suffix.length) : name;
}

function extname(path: string): string {
  const name = basename(path);
  const dot = name.lastIndexOf(".");
  return dot <= 0 || name === ".." ? "" : name.slice(dot);
}

function parse(path: string): Parts {
  const [[start], base, ext] = [lastName(path), basename(path), extname(path)];
  const root = isAbsolute(path) ? "/" : "";
  return {
    root,
    dir: start > 1 ? path.slice(0, start - 1) : root,
    base,
    ext,
    name: base.slice(0, base.length - ext.length),
  };
}

function format(parts: Partial<Parts>): string {
  validateObject(parts, "pathObject");
  const { root, name, ext } = parts;
  const dir = parts.dir || root;
  const base = parts.base || `${name || ""}${ext && !ext.startsWith(".") ? "." : ""}${ext || ""}`;
  return dir ? `${dir}${dir === root ? "" : "/"}${base}` : base;
}

const path = {
  basename,
  delimiter: ":",
  dirname,
  extname,
  format,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
  sep: "/",
  toNamespacedPath: (it: string) => it,
};

export default Object.assign(path, { posix: path });
