// Puts the compiler's output back on the lines that it came from. Stop lines, traces and the debugger
// take their places straight from the engine, with no source map.
import { decodedMappings, type SourceMapSegment, TraceMap } from "@jridgewell/trace-mapping";

/** Ends the lines that the compiler prints. Those inside a literal end in "\n" alone. */
export const PRINTED_BREAK = "\r\n";

/** Printed code has all its semicolons, so a line break means nothing after a token that ends like this. */
const ALLOWS_BREAK = /[([{,;=?:&|] ?$/;

/** The code from one mapped place up to the next. */
interface Piece {
  readonly text: string;
  readonly mayBreakBefore: boolean;
  readonly line?: number;
  readonly column?: number;
}

function piecesOf(code: string, mappings: string): Piece[] {
  const rows = decodedMappings(new TraceMap({ version: 3, names: [], sources: [""], mappings }));
  const pieces: Piece[] = [];
  let isAfterPrinted = true;
  for (const [i, row] of code.split(/(?<=[\n\u2028\u2029])/).entries()) {
    const isPrinted = row.endsWith(PRINTED_BREAK) && !(i === 0 && row.startsWith("#!"));
    const text = isPrinted ? `${row.slice(0, -PRINTED_BREAK.length)} ` : row;
    const segments = rows[i] ?? [];
    const indent = isAfterPrinted ? text.length - text.trimStart().length : 0;
    pieces.push({ text: text.slice(indent, segments[0]?.[0]), mayBreakBefore: false });
    for (const [j, [start, , line, column]] of segments.entries()) {
      const mayBreakBefore =
        start <= indent ? isAfterPrinted : ALLOWS_BREAK.test(text.slice(Math.max(start - 2, 0), start));
      pieces.push({ text: text.slice(start, segments[j + 1]?.[0]), mayBreakBefore, line, column });
    }
    isAfterPrinted = isPrinted;
  }
  return pieces;
}

/** The most pieces whose lines never go back. The rest was moved, as decorators are, and must not lead the way. */
function longestInOrder(pieces: Piece[]): Set<Piece> {
  interface Chain {
    readonly piece: Piece;
    readonly line: number;
    readonly before: Chain | undefined;
  }
  /** For each length, the chain that ends on the earliest line. */
  const chains: Chain[] = [];
  for (const piece of pieces) {
    const { line } = piece;
    if (line === undefined) continue;
    let [low, high] = [0, chains.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((chains[middle] as Chain).line <= line) low = middle + 1;
      else high = middle;
    }
    chains[low] = { piece, line, before: chains[low - 1] };
  }
  const longest = new Set<Piece>();
  for (let chain = chains.at(-1); chain; chain = chain.before) longest.add(chain.piece);
  return longest;
}

/** `code` has no comments to the end of a line. Returns it with its new mappings. */
export function keepLines(code: string, mappings: string): { text: string; mappings: SourceMapSegment[][] } {
  const pieces = piecesOf(code, mappings);
  const inOrder = longestInOrder(pieces);
  const parts: string[] = [];
  const rows: SourceMapSegment[][] = [[]];
  let width = 0;
  const write = (text: string) => {
    parts.push(text);
    width += text.length;
    if (!/[\n\u2028\u2029]$/.test(text)) return;
    rows.push([]);
    width = 0;
  };
  for (const piece of pieces) {
    const { line, column = 0 } = piece;
    if (line !== undefined) {
      if (piece.mayBreakBefore && inOrder.has(piece)) while (rows.length <= line) write("\n");
      rows.at(-1)?.push([width, 0, line, column]);
    }
    write(piece.text);
  }
  return { text: parts.join(""), mappings: rows };
}
