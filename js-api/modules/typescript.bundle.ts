// From TypeScript to JavaScript on the same lines. Sucrase starts many times sooner than the TypeScript compiler,
// but it only strips types. So the compiler gets each file for which that may not be enough.
import { transform } from "sucrase";
import { state } from "sucrase/dist/esm/parser/traverser/base.js";
import { loadBundle } from "../lazy/lazy.ts";
import type { Source } from "./source_kinds.ts";
import { isStrippable } from "./strippable.ts";

const OPTIONS = { transforms: ["typescript" as const], disableESTransforms: true };

const OPTIONS_OF_CELLS = { ...OPTIONS, keepUnusedImports: true };

function mappingsOf(text: string, options: typeof OPTIONS): string {
  return (
    transform(text, { ...options, filePath: "_", sourceMapOptions: { compiledFilename: "_" } }).sourceMap?.mappings ??
    ""
  );
}

/** Undefined if that is not enough. Throws for syntax that it does not know. */
function strip(source: Source, options: typeof OPTIONS): Source | undefined {
  const original = source.text;
  try {
    const text = transform(original, options).code;
    if (!isStrippable(source, state.tokens)) return undefined;
    return { ...source, text, typeScript: { original, mappings: () => mappingsOf(original, options) } };
  } finally {
    state.tokens = [];
  }
}

const compile = (source: Source) => loadBundle<typeof import("./compiler.bundle.ts")>("compiler").compile(source);

export function toJavaScript(source: Source): Source {
  let stripped: Source | undefined;
  try {
    stripped = strip(source, OPTIONS);
  } catch {
    // The compiler either knows the syntax, or says better what is wrong with it.
  }
  return stripped ?? compile(source);
}

/** A later cell may use what this one imports. A slip of the pen is common in cells, and not worth the compiler's start. */
export function cellToJavaScript(source: Source): Source {
  return strip(source, OPTIONS_OF_CELLS) ?? { ...compile({ ...source, path: `${source.path}.ts` }), path: source.path };
}
