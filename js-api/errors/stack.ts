import { loadBundle } from "../lazy/lazy.ts";
import { isTypeScript } from "../modules/source_kinds.ts";
import { compiledSources } from "../modules/sources.ts";
import { isInPackage } from "../modules/template_names.ts";
import { native, type Place, RUNTIME_SCHEME } from "../native.ts";
import { isObject } from "../webidl.ts";
import { addFrame } from "./frames.ts";

export interface CallSite {
  getFileName(): string | undefined;
  getLineNumber(): number;
  getColumnNumber(): number;
}

declare global {
  interface ErrorConstructor {
    captureStackTrace(target: object, above?: unknown): void;
    prepareStackTrace?: unknown;
  }
}

const errorToString = Error.prototype.toString;

/** Where the place is in what the script was compiled from, if a source map or stripped types make that differ. */
function mapPlace(place: Place): Place {
  const source = compiledSources.get(place[0]);
  if (!source) return place;
  source.hasSourceMap ??= source.typeScript !== undefined || source.text.includes("sourceMappingURL=");
  if (!source.hasSourceMap) return place;
  try {
    return loadBundle<typeof import("../modules/source_maps.bundle.ts")>("source_maps").originalPlace(source, place);
  } catch {
    // The call stack is full.
    return place;
  }
}

function describeSite(site: CallSite): string {
  const place: Place = [site.getFileName() ?? "", site.getLineNumber(), site.getColumnNumber(), ""];
  // A package may read a stack to find its own files, which are not where its sources were.
  const mapped = isInPackage(place[0]) && !isTypeScript(place[0]) ? place : mapPlace(place);
  const toText = ([file, line, column]: Place) => `${file}:${line}:${column}`;
  return mapped === place ? `${site}` : `${site}`.replace(toText(place), () => toText(mapped));
}

/** Leaves out the runtime's frames, and those of the built-ins that it has called, such as `Array.map`. */
function scriptSites(sites: CallSite[]): CallSite[] {
  const isRuntime = (site: CallSite | undefined) => site?.getFileName()?.startsWith(RUNTIME_SCHEME);
  const hasSource = (site: CallSite) => site.getLineNumber() !== null;
  // The last frames have no caller to go by.
  let isHidden = isRuntime(sites.findLast(hasSource));
  const visible: CallSite[] = [];
  for (const site of sites.toReversed()) {
    if (hasSource(site)) isHidden = isRuntime(site);
    if (!isHidden) visible.push(site);
  }
  return visible.reverse();
}

/** V8's format, without the runtime's own frames. */
export function formatStack(error: object, sites: CallSite[]): unknown {
  const visible = scriptSites(sites);
  if (typeof Error.prepareStackTrace === "function") return Error.prepareStackTrace(error, visible);
  let stack: string;
  try {
    stack = errorToString.call(error);
  } catch {
    stack = "<error>";
  }
  for (const site of visible) stack += `\n    at ${describeSite(site)}`;
  return stack;
}

function isInScript([file]: Place): boolean {
  return file !== "" && !file.startsWith(RUNTIME_SCHEME);
}

/** The script's own line that is to blame, even if `place` is inside the runtime. */
export function blame(thrown: unknown, place: Place): Place {
  if (isInScript(place)) return mapPlace(place);
  const stack = isObject(thrown) ? (thrown as Error).stack : undefined;
  const frame =
    typeof stack === "string"
      ? /^ {4}(?:at|imported by) (?:.*? \(|async )?(\/.*|\w+:.*):(\d+):(\d+)\)?$/m.exec(stack)
      : null;
  return frame ? [frame[1] as string, Number(frame[2]), Number(frame[3]), ""] : ["", 0, 0, ""];
}

/** V8 knows where a syntax error is, but leaves it out of the error's stack. */
export function withSyntaxPlace(error: unknown): unknown {
  const place = native.placeOf(error);
  if (error instanceof SyntaxError && isInScript(place)) addFrame(error, mapPlace(place));
  return error;
}

/** Ends the error's stack with the place of the `import` that failed. */
export function addImporter(error: Error, place: Place): void {
  const [file, line, column] = mapPlace(place);
  error.stack += `\n    imported by ${file}:${line}:${column}`;
}

/** The loader's own calls can use up the ten frames of a stack. Such an error gets the script's frames after all. */
export function withCallers<T>(load: () => T): T {
  try {
    return load();
  } catch (error) {
    if (error instanceof Error && typeof error.stack === "string" && !error.stack.includes("\n    at ")) {
      const callers = { stack: "" };
      Error.captureStackTrace(callers, withCallers);
      error.stack += `${callers.stack}`.replace(/^.*/, "");
    }
    throw error;
  }
}
