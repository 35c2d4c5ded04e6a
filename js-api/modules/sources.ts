// The text behind a path or a URL. The supervisor decides which files may be read.

import { Fault, Format } from "../../ipc/context/supervisor.capnp.ts";
import { readBlobUrl } from "../blob/object_urls.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { type Code, native } from "../native.ts";
import { tracing } from "../trace/trace.ts";
import { readDataUrl } from "../url/data_url.ts";
import { fileUrlToPath, pathToFileUrl, suffixOf } from "../url/file_url.ts";
import { describeSource, type Source } from "./source_kinds.ts";
import { namedByTemplate } from "./template_names.ts";

/** Files that the resolver read to learn that they exist, until they are loaded. */
export const readAhead = new Map<string, Code>();

/** What has been compiled, by the name that its frames have in a stack. */
export const compiledSources = new Map<string, Source>();

export function noteCompiling(name: string, source: Source): void {
  compiledSources.set(name, source);
  if (tracing) native.traceSource(name, source.typeScript?.original ?? source.text);
}

/** The modules that the host of a sandbox has supplied. Each one's URL is also its path. */
export const suppliedSources = new Map<string, Source>();

export function notFound(message: string, code = "ERR_MODULE_NOT_FOUND"): Error {
  return Object.assign(new Error(message), { code });
}

export function toError(fault: Fault, message: string): Error {
  if (fault === Fault.NotAllowed) return new DOMException(message, "NotAllowedError");
  return fault === Fault.NotFound ? notFound(message) : new Error(message);
}

/** Throws if the file could not be read. `suffix` is the query of the URL that was asked for. */
export function toSource(code: Code, suffix = ""): Source {
  if (!code[0]) throw toError(code[1], code[2]);
  return describeSource(pathToFileUrl(code[1]) + suffix, code[1], code[2], code[3]);
}

/** The same. A sandbox may have no grant for a file that its template has loaded, and needs none. */
export function sourceOfFile(path: string, code: Code, suffix = ""): Source {
  const loaded = code[0] ? undefined : (compiledSources.get(path) ?? compiledSources.get(pathToFileUrl(path)));
  return loaded && namedByTemplate.size > 0 ? loaded : toSource(code, suffix);
}

/** With at most one call to the supervisor. */
export function readFiles(paths: string[]): Code[] {
  const fresh = native.readCode(paths.filter((path) => !readAhead.has(path))).values();
  const files = paths.map((path) => readAhead.get(path) ?? (fresh.next().value as Code));
  for (const path of paths) readAhead.delete(path);
  return files;
}

function readInline(url: string): Source {
  const supplied = suppliedSources.get(url);
  if (supplied) return supplied;
  const body = url.startsWith("blob:") ? readBlobUrl(url) : readDataUrl(url);
  if (!body) throw notFound(`Cannot load ${url}: it was revoked, or was made by another tab`);
  return { url, path: "", text: body.text, format: Format.Module, isJson: body.mediaType === "application/json" };
}

export function isLoadable(url: string): boolean {
  return url.startsWith("file:") || url.startsWith("data:") || url.startsWith("blob:") || suppliedSources.has(url);
}

/** Reads the files among them together. Each function gives a source, or throws why there is none. */
export function readSources(urls: string[]): (() => Source)[] {
  const files = readFiles(urls.filter((url) => url.startsWith("file:")).map(fileUrlToPath)).values();
  return urls.map((url) =>
    url.startsWith("file:")
      ? sourceOfFile.bind(undefined, fileUrlToPath(url), files.next().value as Code, suffixOf(url))
      : readInline.bind(undefined, url),
  );
}

export function parseJson({ path, url, text }: Source): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`${path || url}: ${(error as Error).message}`);
  }
}
