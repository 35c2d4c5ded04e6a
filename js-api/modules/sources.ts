// What a name means, and the text behind it. The supervisor decides which files may be read.
import { DOMException } from "../errors/dom_exception.ts";
import { builtins } from "../lazy/lazy.ts";
import { type Code, Fault, Format, native } from "../native.ts";
import { readDataUrl } from "../url/data_url.ts";
import { fileUrlToPath, pathToFileUrl, suffixOf } from "../url/file_url.ts";
import { resolveUrl } from "../url/url.ts";

export interface Source {
  /** With links resolved. */
  url: string;
  /** Empty unless it is a file. */
  path: string;
  text: string;
  format: Format;
  isJson: boolean;
}

export function isRelative(specifier: string): boolean {
  const first = specifier.split("/", 1)[0];
  return specifier !== "" && (first === "" || first === "." || first === "..");
}

export function notFound(message: string, code = "ERR_MODULE_NOT_FOUND"): Error {
  return Object.assign(new Error(message), { code });
}

/** The URL of the built-in module of that name, if there is one. */
export function findBuiltin(specifier: string): string | undefined {
  const url = specifier.startsWith("node:") ? specifier : `node:${specifier}`;
  if (builtins.has(url)) return url;
  if (url === specifier) throw notFound(`Bulkhead does not have the module ${url}`, "ERR_UNKNOWN_BUILTIN_MODULE");
  return undefined;
}

export function resolveImport(specifier: string, referrer: string): string {
  const builtin = findBuiltin(specifier);
  if (builtin) return builtin;
  const url = resolveUrl(specifier, isRelative(specifier) ? referrer : undefined);
  if (url?.startsWith("file:") || url?.startsWith("data:")) return url;
  throw notFound(`Cannot load "${specifier}": only paths, file: URLs and data: URLs can be imported`);
}

function formatOf(path: string, packageFormat: Format): Format {
  if (path.endsWith(".mjs")) return Format.Module;
  return path.endsWith(".cjs") ? Format.CommonJs : packageFormat;
}

export function toError(fault: Fault, message: string): Error {
  if (fault === Fault.NotAllowed) return new DOMException(message, "NotAllowedError");
  return fault === Fault.NotFound ? notFound(message) : new Error(message);
}

/** Throws if the file could not be read. `suffix` is the query of the URL that was asked for. */
export function toSource(code: Code, suffix = ""): Source {
  if (!code[0]) throw toError(code[1], code[2]);
  const [, path, text, packageFormat] = code;
  const url = pathToFileUrl(path) + suffix;
  return { url, path, text, format: formatOf(path, packageFormat), isJson: path.endsWith(".json") };
}

/** Reads the files among them with one call. Each function gives a source, or throws why there is none. */
export function readSources(urls: string[]): (() => Source)[] {
  const files = native.readCode(urls.filter((url) => url.startsWith("file:")).map(fileUrlToPath)).values();
  return urls.map((url) => {
    if (url.startsWith("file:")) return toSource.bind(undefined, files.next().value as Code, suffixOf(url));
    return () => {
      const { mediaType, text } = readDataUrl(url);
      return { url, path: "", text, format: Format.Module, isJson: mediaType === "application/json" };
    };
  });
}

export function parseJson({ path, url, text }: Source): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`${path || url}: ${(error as Error).message}`);
  }
}
