// Finds the file that a path means: LOAD_AS_FILE and LOAD_AS_DIRECTORY of https://nodejs.org/api/modules.html#all-together
// The only way to learn that a file exists is to read it, so the likeliest name goes first and alone.

import { Fault } from "../../ipc/context/supervisor.capnp.ts";
import { joinPath, orWithJs, type Package, packagesAt, readCode } from "./packages.ts";
import { readWithGuesses } from "./prefetch.ts";
import { endingOf } from "./source_kinds.ts";
import { readAhead, toError } from "./sources.ts";

const ENDINGS = [".js", ".json", ".ts"];
const KNOWN_ENDINGS = [...ENDINGS, ".mjs", ".cjs", ".mts", ".cts", ".wasm"];

/** From a path as it was tried to its file, with links resolved. */
const realPaths = new Map<string, string>();

export function hasKnownEnding(path: string): boolean {
  return KNOWN_ENDINGS.includes(endingOf(path));
}

export function likeliestNameOf(path: string): string {
  return hasKnownEnding(path) ? path : orWithJs(path);
}

/** The names under which a file may be, in order. TypeScript imports "x.ts" as "x.js". */
export function namesOf(path: string): string[] {
  if (path.endsWith("/")) return [];
  const completed = ENDINGS.map((ending) => path + ending);
  if (!hasKnownEnding(path)) return completed.toSpliced(1, 0, path);
  return path.endsWith("js") ? [path, `${path.slice(0, -2)}ts`, ...completed] : [path, ...completed];
}

export function indexesOf(folder: string): string[] {
  return ENDINGS.map((ending) => joinPath(folder, `index${ending}`));
}

/** One name's search, which remembers why it failed. A refusal does not tell whether a file exists. */
export class Search {
  /** By path. */
  readonly refusals = new Map<string, string>();
  sawMissing = false;

  /** The first of the paths that is a file, with one call to the supervisor. */
  first(paths: string[]): string | undefined {
    const known = realPaths.get(paths[0] as string);
    if (known) return known;
    const files = paths.length === 1 ? [readWithGuesses(paths[0] as string)] : readCode(paths);
    for (const [i, code] of files.entries()) {
      const path = paths[i] as string;
      if (code[0]) {
        if (!realPaths.has(code[1])) readAhead.set(code[1], code);
        realPaths.set(path, code[1]).set(code[1], code[1]);
        return code[1];
      }
      if (code[1] === Fault.Unreadable) throw toError(code[1], code[2]);
      if (code[1] === Fault.NotAllowed) this.refusals.set(path, code[2]);
      else this.sawMissing = true;
    }
    return undefined;
  }

  file(path: string): string | undefined {
    if (path.endsWith("/")) return undefined;
    return this.first([likeliestNameOf(path)]) ?? this.first(namesOf(path).slice(1));
  }

  index(folder: string): string | undefined {
    return this.first(indexesOf(folder));
  }

  entryOf({ folder, mains }: Package): string | undefined {
    for (const main of mains) {
      const path = joinPath(folder, `./${main}`);
      const found = this.file(path) ?? this.index(path);
      if (found) return found;
    }
    return this.index(folder);
  }

  fileOrFolder(path: string): string | undefined {
    const file = this.file(path);
    if (file) return file;
    const [inside] = packagesAt([path.endsWith("/") ? path.slice(0, -1) : path]);
    return inside ? this.entryOf(inside) : this.index(path);
  }
}
