// Changes to npm packages that cannot be made from outside them. bundle.ts applies these at build time.
import { STREAMS } from "./streams/amendments.ts";
import { URL_PATTERN } from "./urlpattern/amendments.ts";

export interface Amendments {
  /** The package's one file. */
  readonly file: RegExp;
  /** Goes before its code. Paths start from this folder. */
  readonly prelude: string;
  /** The build fails unless each pattern occurs that often, so a new version cannot lose one unnoticed. */
  readonly edits: [pattern: RegExp, count: number, replacement: string][];
}

export const AMENDMENTS = [STREAMS, URL_PATTERN];

export function amend(original: string, { file, prelude, edits }: Amendments): string {
  let source = original;
  for (const [pattern, count, replacement] of edits) {
    if (source.match(pattern)?.length !== count) throw new Error(`${file.source} no longer has ${count} of ${pattern}`);
    source = source.replace(pattern, replacement);
  }
  return prelude + source;
}
