// Strips TypeScript's types. Lines stay where they are, and a source map gives the columns back.
import { transform } from "sucrase";
import { addFrame } from "../errors/stack.ts";
import type { Source } from "./sources.ts";

const OPTIONS = { transforms: ["typescript" as const], disableESTransforms: true };

function syntaxError(message: string, { path }: Source, line: number, column: number): SyntaxError {
  const error = new SyntaxError(message);
  addFrame(error, [path, line, column, ""]);
  return error;
}

function strip(source: Source, text: string): string {
  try {
    return transform(text, OPTIONS).code;
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number; column: number } };
    throw loc ? syntaxError(message.replace(/ \(\d+:\d+\)$/, ""), source, loc.line, loc.column) : error;
  }
}

/** Sucrase takes every namespace for a type, and would drop the code in one without a word. */
function refuseNamespaces(source: Source, stripped: string): void {
  const lines = source.text.split("\n");
  const kept = stripped.split("\n");
  let namespace: number | undefined;
  for (const [i, line] of lines.entries()) {
    if (kept[i]?.trim().length || /^\s*(export\s+)?declare\s/.test(line)) namespace = undefined;
    else if (/^(export\s+)?namespace\s/.test(line)) namespace = i;
    if (
      namespace !== undefined &&
      /\bexport\s+(const|let|var|function|async|class|enum)\b/.test(line.split("//")[0] ?? "")
    ) {
      throw syntaxError(
        "A namespace may hold only types: put its code in a module or an object",
        source,
        namespace + 1,
        1,
      );
    }
  }
}

export function stripTypes(source: Source): Source {
  const text = strip(source, source.text);
  if (source.text.includes("namespace ")) refuseNamespaces(source, text);
  return { ...source, text, typeScript: source.text };
}

/** Made only when a stack needs it. */
export function sourceMapOf(typeScript: string): object {
  const { sourceMap } = transform(typeScript, {
    ...OPTIONS,
    filePath: "_",
    sourceMapOptions: { compiledFilename: "_" },
  });
  // An empty name is the script's own.
  return { ...sourceMap, sources: [""], sourcesContent: [typeScript] };
}
