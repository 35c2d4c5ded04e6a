// What kind of code a text is, by its name.
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { loadBundle } from "../lazy/lazy.ts";

export interface Source {
  /** With links resolved. */
  url: string;
  /** Empty unless it is a file. */
  path: string;
  text: string;
  format: Format;
  isJson: boolean;
  /** If `text` was made from TypeScript: that, and the `mappings` of its source map, which only a stack needs. */
  typeScript?: { original: string; mappings: () => unknown };
  /** Unknown until a stack has a frame in it. */
  hasSourceMap?: boolean;
}

/** In small letters, since some systems save MAIN.JS. */
export function endingOf(path: string): string {
  return path.slice(path.lastIndexOf(".")).toLowerCase();
}

export function isTypeScript(path: string): boolean {
  const ending = endingOf(path);
  return ending === ".ts" || ending === ".mts" || ending === ".cts";
}

/** `Detect` unless the name leaves no doubt. */
export function formatByName(path: string): Format {
  const ending = endingOf(path);
  if (ending === ".mjs" || ending === ".mts") return Format.Module;
  return ending === ".cjs" || ending === ".cts" ? Format.Commonjs : Format.Detect;
}

export function describeSource(url: string, path: string, text: string, packageFormat = Format.Detect): Source {
  const source = { url, path, text, format: formatByName(path) || packageFormat, isJson: endingOf(path) === ".json" };
  if (!isTypeScript(path)) return source;
  return loadBundle<typeof import("./typescript.bundle.ts")>("typescript").toJavaScript(source);
}
