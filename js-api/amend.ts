// Changes to npm packages that cannot be made from outside them. bundle.ts applies these at build time.
// The packages ship only minified code, so edits are kept tiny, and the logic is in functions of ours that they call.
import { STREAMS } from "./streams/amendments.ts";
import { URL_PATTERN } from "./urlpattern/amendments.ts";

/** The build fails unless the text occurs exactly that often, so a new version cannot lose an edit unnoticed. */
export type Edit = [text: string, replacement: string, count?: number];

export interface Amendments {
  /** The package's one file. */
  readonly file: RegExp;
  /** Goes before its code, where its names hide the globals. Paths start from this folder. */
  readonly prelude: string;
  readonly edits: Edit[];
}

export const AMENDMENTS = [STREAMS, URL_PATTERN];

export function amend(original: string, { file, prelude, edits }: Amendments): string {
  let source = original;
  for (const [text, replacement, count = 1] of edits) {
    const parts = source.split(text);
    if (parts.length - 1 !== count)
      throw new Error(`${file.source} has ${parts.length - 1} of "${text}", not ${count}`);
    source = parts.join(replacement);
  }
  return prelude + source;
}
