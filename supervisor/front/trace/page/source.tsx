import jsTokens, { type Token } from "js-tokens";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Position } from "./position.ts";
import type { Place, Source } from "./run.ts";

/** So that a step is quick in any file. */
const LINES_AROUND = 150;
const LONGEST_LINE = 400;
const LARGEST_COLOURED = 100_000;

const KEYWORD =
  /^(async|await|break|case|catch|class|const|continue|default|delete|do|else|export|extends|false|finally|for|function|if|import|in|instanceof|let|new|null|of|return|static|super|switch|this|throw|true|try|typeof|undefined|var|void|while|yield)$/;

type Piece = [text: string, style: string];

function styleOf({ type, value }: Token): string {
  if (type.endsWith("Comment")) return "comment";
  if (type.endsWith("Literal") || type.includes("Template")) return "literal";
  return type === "IdentifierName" && KEYWORD.test(value) ? "keyword" : "";
}

const coloured = new Map<Source, Piece[][]>();

function colour({ text, lines }: Source): Piece[][] {
  if (text.length > LARGEST_COLOURED) return [];
  const result: Piece[][] = [[]];
  for (const token of jsTokens(lines.join("\n"))) {
    token.value.split("\n").forEach((part, index) => {
      if (index > 0) result.push([]);
      result.at(-1)?.push([part, styleOf(token)]);
    });
  }
  return result;
}

function piecesOf(source: Source, line: number): Piece[] {
  const text = source.lines[line - 1] ?? "";
  if (text.length > LONGEST_LINE) return [[`${text.slice(0, LONGEST_LINE)}…`, ""]];
  if (!coloured.has(source)) coloured.set(source, colour(source));
  return coloured.get(source)?.[line - 1] ?? [[text, ""]];
}

function Lines({ source, middle, line, origin }: { source: Source; middle: number; line: number; origin: number }) {
  const count = source.lines.length - (source.lines.at(-1) === "" ? 1 : 0);
  const first = Math.max(middle - LINES_AROUND, 1);
  const numbers = Array.from({ length: Math.min(middle + LINES_AROUND, count) - first + 1 }, (_, i) => first + i);
  return numbers.map((number) => (
    <div key={number} class={`line${number === line ? " current" : ""}${number === origin ? " origin" : ""}`}>
      <span class="number">{number}</span>
      <code>
        {piecesOf(source, number).map(([text, style], index) =>
          style ? (
            <span key={index} class={style}>
              {text}
            </span>
          ) : (
            text
          ),
        )}
      </code>
      {number === origin && <span class="tag">queued here</span>}
    </div>
  ));
}

export function SourcePane({ position: { step, steps, index } }: { position: Position }) {
  // While none of the script runs, its file stays in view.
  const hasPlace = ({ place }: { place?: Place | undefined }) => place !== undefined;
  const shown = (steps.findLast((step, at) => at <= index && hasPlace(step)) ?? steps.find(hasPlace))?.place;
  const wait = step.kind === "run" ? step.callback.wait : undefined;
  const origin = wait?.origin?.file === shown?.file && wait?.cause !== "runtime" ? wait?.origin : undefined;
  const runsNone = step.kind === "run" && !step.callback.place;

  const view = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const pane = view.current as HTMLElement;
    const line = pane.querySelector<HTMLElement>(".current") ?? pane.querySelector<HTMLElement>(".origin");
    if (!line) return;
    const top = line.offsetTop - pane.scrollTop;
    if (top < 0 || top + line.offsetHeight > pane.clientHeight * 0.85)
      pane.scrollTop = line.offsetTop - pane.clientHeight / 3;
  });

  return (
    <section class={`pane source ${step.callback?.phase ?? "stopped"}`} aria-label="Source">
      <h3 title={shown?.file}>{shown?.file.split("/").at(-1) ?? "Source"}</h3>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div class="scrolls" ref={view} tabIndex={0}>
        {shown?.source ? (
          <Lines
            source={shown.source}
            middle={shown.line}
            line={runsNone && origin ? 0 : (step.place?.line ?? 0)}
            origin={origin?.line ?? 0}
          />
        ) : (
          <p class="faint">
            {shown ? `Line ${shown.line} of a script whose source is not in this page.` : "No script has run."}
          </p>
        )}
      </div>
    </section>
  );
}
