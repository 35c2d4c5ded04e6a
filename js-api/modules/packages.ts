// The package.json files, each read once. One that may not be read counts as absent.
import { type Code, native } from "../native.ts";
import { folderOf } from "../url/file_url.ts";
import { notFound } from "./sources.ts";

export interface Package {
  /** With links resolved. */
  readonly folder: string;
  readonly name: unknown;
  readonly exports: unknown;
  readonly imports: unknown;
  /** Where to look for its entry, in order. */
  readonly mains: string[];
  /** https://github.com/defunctzombie/package-browser-field-spec, with absolute paths for the relative ones. */
  readonly replacements: Map<string, string | false>;
}

const packages = new Map<string, Package | undefined>();
const scopes = new Map<string, Package[]>();
/** By folder, why a package.json behind a link was refused. */
const refusedLinks = new Map<string, string>();
/** The paths through a link in node_modules, by the real ones. Only so may a linked package's own be read. */
const linkedFiles = new Map<string, string>();

/** Asks for `path` or, if that is no file that may be read, for the same with ".js". See supervisor/services/imports/batch.cc. */
export const orWithJs = (path: string) => `${path}\0.js`;

/** `native.readCode`, for paths that may be a package.json. */
export function readCode(paths: string[]): Code[] {
  return native.readCode(paths.map((path) => linkedFiles.get(path) ?? path));
}

/** Also normalises the path. A slash at its end stays, and "." or ".." there leaves one. */
export function joinPath(folder: string, path: string): string {
  const whole = path.startsWith("/") ? path : `${folder}/${path.startsWith("./") ? path.slice("./".length) : path}`;
  if (!whole.includes("/.") && !whole.includes("//")) return whole;
  const names: string[] = [];
  const parts = whole.split("/");
  for (const name of parts) {
    if (name === "..") names.pop();
    else if (name !== "." && name !== "") names.push(name);
  }
  if (["", ".", ".."].includes(parts.at(-1) as string)) names.push("");
  return `/${names.join("/")}`;
}

/** The folder and those above it, without a slash at the end: the root is "". */
export function foldersUpFrom(folder: string): string[] {
  const names = folder === "/" ? [""] : folder.split("/");
  return names.map((_, i) => names.slice(0, names.length - i).join("/"));
}

function parse([found, path, text]: Code): Package | undefined {
  if (!found) return undefined;
  let fields: Record<string, unknown>;
  try {
    fields = Object(JSON.parse(text));
  } catch (error) {
    throw notFound(`${path} is not valid: ${(error as Error).message}`, "ERR_INVALID_PACKAGE_CONFIG");
  }
  const { name, exports, imports, browser, main, module } = fields;
  const folder = folderOf(path);
  const place = (it: string) => (it.startsWith(".") ? joinPath(folder, it) : it);
  const replacements = new Map<string, string | false>();
  for (const [key, value] of Object.entries(typeof browser === "object" ? (browser ?? {}) : {})) {
    if (value !== false && typeof value !== "string") continue;
    // "lib/node.js" may be a module or a file.
    for (const it of [place(key), joinPath(folder, key)]) replacements.set(it, value && place(value));
  }
  // `module` comes last, since its exports often differ from those of `main`, which Node.js would give.
  const mains = [browser, main, module].filter((it) => typeof it === "string" && it !== "") as string[];
  return { folder, name, exports: exports ?? undefined, imports, mains, replacements };
}

/** By the words of supervisor/services/imports/code.cc. */
function isLinkRefusal(message: string): boolean {
  return message.endsWith("imports grants its target");
}

/** For a folder that `packagesAt` was asked about: the refusal, if a link leads from it to what may not be read. */
export function linkRefusalOf(folder: string): string | undefined {
  return refusedLinks.get(folder);
}

/** With at most one call to the supervisor. */
export function packagesAt(folders: string[]): (Package | undefined)[] {
  const unread = folders.filter((folder) => !packages.has(folder));
  const files = readCode(unread.map((folder) => `${folder}/package.json`));
  for (const [i, folder] of unread.entries()) {
    const file = files[i] as Code;
    const found = parse(file);
    packages.set(folder, found);
    if (found && found.folder !== folder) {
      packages.set(found.folder, found);
      linkedFiles.set(`${found.folder}/package.json`, `${folder}/package.json`);
    }
    if (!file[0] && isLinkRefusal(file[2])) refusedLinks.set(folder, file[2]);
  }
  return folders.map((folder) => packages.get(folder));
}

/** The packages that a folder is in, nearest first, up to a node_modules. */
export function packagesAround(folder: string): Package[] {
  let found = scopes.get(folder);
  if (!found) {
    const folders = foldersUpFrom(folder);
    const boundary = folders.findIndex((it) => it.endsWith("/node_modules"));
    found = packagesAt(boundary < 0 ? folders : folders.slice(0, boundary)).filter((it) => it !== undefined);
    scopes.set(folder, found);
  }
  return found;
}
