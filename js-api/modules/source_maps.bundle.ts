// https://tc39.es/ecma426/, for stacks and uncaught errors. A map that cannot be read or parsed is ignored.
import {
  AnyMap,
  LEAST_UPPER_BOUND,
  originalPositionFor,
  sourceContentFor,
  type TraceMap,
} from "@jridgewell/trace-mapping";
import type { Place } from "../native.ts";
import { fileUrlToPath } from "../url/file_url.ts";
import { resolveUrl } from "../url/url.ts";
import type { Source } from "./source_kinds.ts";
import { isLoadable, readSources } from "./sources.ts";

const maps = new Map<Source, TraceMap | undefined>();

function readMap({ url, text, typeScript }: Source): TraceMap | undefined {
  if (typeScript !== undefined) {
    // An empty name is the script's own.
    const map = { version: 3, names: [], sources: [""], sourcesContent: [typeScript.original] };
    return new AnyMap({ ...map, mappings: typeScript.mappings() } as never, url);
  }
  const comment = text.slice(text.lastIndexOf("sourceMappingURL=") - "//# ".length);
  const [, link] = /^\/[/*][#@] sourceMappingURL=([^\s'"`*]+)[\s*/]*(\/\/.*\s*)*$/.exec(comment) ?? [];
  const mapUrl = link && resolveUrl(link, url);
  if (!mapUrl || !isLoadable(mapUrl)) return undefined;
  const base = [mapUrl, url].find((it) => it.startsWith("file:"));
  return new AnyMap((readSources([mapUrl])[0] as () => Source)().text, base);
}

/** Where a place in `source` came from. */
export function originalPlace(source: Source, place: Place): Place {
  const [file, line, column] = place;
  try {
    const map = maps.has(source) ? maps.get(source) : readMap(source);
    maps.set(source, map);
    if (!map) return place;
    const needle = { line, column: Math.max(column - 1, 0) };
    let found = originalPositionFor(map, needle);
    if (found.source === null) found = originalPositionFor(map, { ...needle, bias: LEAST_UPPER_BOUND });
    if (found.source === null) return place;
    // The frames of CommonJS have paths, and those of ES modules URLs.
    const name = file.startsWith("/") && found.source.startsWith("file:") ? fileUrlToPath(found.source) : found.source;
    const sourceLine = place[3] && sourceContentFor(map, found.source)?.split(/\r?\n/, found.line)[found.line - 1];
    return [source.typeScript === undefined ? name : file, found.line, found.column + 1, sourceLine ?? ""];
  } catch {
    maps.set(source, undefined);
    return place;
  }
}
