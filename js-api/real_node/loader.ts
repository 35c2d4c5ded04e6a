// Node.js's own loaders, under the rule for imports in place of the grants for files. A refusal does not tell whether
// a file exists, so the search goes on past one, and it is the error only if nothing is found.
import { Fault } from "../../ipc/context/supervisor.capnp.ts";
import { embedding } from "../embedding/embedding.ts";
import { native } from "../native.ts";
import { type Failed, find, sourceOf, toError } from "./code.ts";
import { binding, type Internal, internal, replace } from "./internals.ts";
import { packageMethods } from "./packages.ts";

const { Module } = internal("internal/modules/cjs/loader");
const { getValidatedPath } = internal("internal/fs/utils");
const { Buffer } = internal("buffer");
const paths = internal("path");
const { internal: formats } = binding("constants");

const [FILE, FOLDER, MISSING] = [0, 1, -2];
const PACKAGE_FOLDER = /\/node_modules(\/@[^/]+)?\/[^/]+$/;

/** That of the `require` which is looking for its file. */
let search: { refusals: [path: string, failure: Failed][]; sawMissing: boolean; isForPackage: boolean } | undefined;

function internalModuleStat(given: string): number {
  // The `paths` of `require.resolve` may be relative.
  const path = given.startsWith("/") ? given : paths.resolve(given);
  if (Module.globalPaths.includes(path)) return MISSING;
  const found = find(path);
  if (typeof found === "string") return FILE;
  const { 1: fault, 2: message } = found;
  // The rule for imports is about the files in it, which may be allowed though the folder is not.
  if (path.endsWith("/node_modules"))
    return fault === Fault.NotFound && !message.endsWith("Is a directory") ? MISSING : FOLDER;
  if (fault === Fault.Unreadable) throw toError(found);
  if (fault === Fault.NotFound) {
    if (search) search.sawMissing = true;
    return message.endsWith("Is a directory") ? FOLDER : MISSING;
  }
  const isLinkOut = message.includes(": the link ");
  if (isLinkOut && !search) throw toError(found);
  // The search for a package passes many folders that hold none.
  if (!isLinkOut && (search ? search.isForPackage : PACKAGE_FOLDER.test(path))) return MISSING;
  search?.refusals.push([path, found]);
  // An `import` names its file in full, and meets the refusal when it reads that.
  return search ? FOLDER : FILE;
}

replace(
  Module,
  "_resolveFilename",
  (resolve) =>
    function (request, parent, isMain, options) {
      const outer = search;
      const own: typeof search = { refusals: [], sawMissing: false, isForPackage: !/^[./]/.test(request) };
      search = own;
      try {
        return resolve.call(this, request, parent, isMain, options);
      } catch (error) {
        const first = own.refusals[0];
        if ((error as Internal)?.code !== "MODULE_NOT_FOUND" || !first) throw error;
        const isCertain = !own.sawMissing || first[0].endsWith(".json") || first[1][2].includes(": the link ");
        if (isCertain)
          throw toError((own.refusals.find(([path]) => path.endsWith(".js") && !own.sawMissing) ?? first)[1]);
        const hidden = own.refusals.find(([path]) => path.endsWith(".json"));
        if (hidden) (error as Error).message += `\nIf it is ${hidden[0]}, ${embedding.optionFor("read")} grants that.`;
        throw error;
      } finally {
        search = outer;
      }
    },
);

function bytesOf(path: string): Uint8Array {
  const bytes = native.readCodeBytes(path);
  if (Array.isArray(bytes)) throw toError(bytes);
  return Buffer.from(bytes);
}

const isWasm = (path: string): boolean => sourceOf(path).startsWith("\0asm");

Object.assign(internal("internal/modules/helpers").loaderMethods, packageMethods, {
  internalModuleStat,

  realpathSync(path: string): string {
    const found = find(path);
    return typeof found === "string" ? found : path;
  },

  readFileSync(location: unknown, encoding: string | undefined): string | Uint8Array {
    const path = `${getValidatedPath(location)}`;
    if (encoding) return sourceOf(path);
    const source = path.endsWith(".wasm") ? "\0asm" : sourceOf(path);
    return source.startsWith("\0asm") ? bytesOf(path) : Buffer.from(source);
  },

  getFormatOfExtensionlessFile: (path: string): number =>
    isWasm(path) ? formats.EXTENSIONLESS_FORMAT_WASM : formats.EXTENSIONLESS_FORMAT_JAVASCRIPT,
});
