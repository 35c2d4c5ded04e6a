// From TypeScript to JavaScript on the same lines. Sucrase starts many times sooner than the TypeScript compiler,
// but it only strips types. So the compiler gets each file for which that may not be enough.
import { transform } from "sucrase";
import { state } from "sucrase/dist/esm/parser/traverser/base.js";
import { loadBundle } from "../lazy/lazy.ts";
import type { Source } from "./sources.ts";
import { isStrippable } from "./strippable.ts";

const OPTIONS = { transforms: ["typescript" as const], disableESTransforms: true };

function mappingsOf(text: string): string {
  const options = { ...OPTIONS, filePath: "_", sourceMapOptions: { compiledFilename: "_" } };
  return transform(text, options).sourceMap?.mappings ?? "";
}

function strip(source: Source): Source | undefined {
  const original = source.text;
  try {
    const text = transform(original, OPTIONS).code;
    if (!isStrippable(source, state.tokens)) return undefined;
    return { ...source, text, typeScript: { original, mappings: () => mappingsOf(original) } };
  } catch {
    // The compiler either knows the syntax, or says better what is wrong with it.
    return undefined;
  } finally {
    state.tokens = [];
  }
}

export function toJavaScript(source: Source): Source {
  return strip(source) ?? loadBundle<typeof import("./compiler.bundle.ts")>("compiler").compile(source);
}
