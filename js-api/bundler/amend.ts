// Changes to npm packages that cannot be made from outside them, applied at build time.
// Edits are kept tiny, and the logic is in functions of ours that they call.
import { readFileSync } from "node:fs";

/** The build fails unless the text occurs exactly that often, so a new version cannot lose an edit unnoticed. */
export type Edit = [text: string, replacement: string, count?: number];

export interface Amendments {
  /** Matches the path of the file to change. */
  readonly file: RegExp;
  /** Goes before its code, where its names hide the globals. With one, relative imports start from js-api/. */
  readonly prelude?: string;
  readonly edits: Edit[];
}

export function readAmended(path: string, { prelude = "", edits }: Amendments): string {
  let source = readFileSync(path, "utf8");
  for (const [text, replacement, count = 1] of edits) {
    const parts = source.split(text);
    if (parts.length - 1 !== count) throw new Error(`${path} has ${parts.length - 1} of "${text}", not ${count}`);
    source = parts.join(replacement);
  }
  return prelude + source;
}
