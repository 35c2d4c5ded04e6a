// Holds results against the expected failures, and makes the table of scores.
import type { Result } from "./results.ts";

export interface ExpectedFailure {
  /** A sentence for the table. */
  reason: string;
  /** For each file, a pattern of the names of its subtests that fail. All that match must fail. */
  subtests: Record<string, RegExp>;
}

export class Score {
  passed = 0;
  failed = 0;
  readonly reasons = new Set<string>();
  /** A line for each result that is not as expected. */
  readonly surprises: string[] = [];

  add(file: string, results: Result[], expectedFailures: ExpectedFailure[]): void {
    const expected = expectedFailures.filter(({ subtests }) => file in subtests);
    const unused = new Set(expected);
    for (const { name, failure } of results) {
      const entry = expected.find(({ subtests }) => subtests[file]?.test(name));
      if (entry) unused.delete(entry);
      const subtest = `${file}: ${JSON.stringify(name)}`;
      if (failure === undefined) {
        this.passed++;
        if (entry) this.surprises.push(`unexpected pass: ${subtest}`);
      } else {
        this.failed++;
        if (entry) this.reasons.add(entry.reason);
        else this.surprises.push(`unexpected failure: ${subtest}: ${failure}`);
      }
    }
    for (const { subtests } of unused) this.surprises.push(`no such subtest: ${file}: ${subtests[file]}`);
  }
}

/** In Markdown, with a row for each path. */
export function tableOf(scores: Map<string, Score>): string {
  const count = (number: number) => number.toLocaleString("en-US");
  const column = (title: string, side: "left" | "right", cellOf: (score: Score, path: string) => string) => {
    const cells = [...scores].map(([path, score]) => cellOf(score, path));
    const width = Math.max(title.length, ...cells.map((cell) => cell.length));
    const rule = (side === "right" ? ":" : "").padStart(width, "-");
    return [title, rule, ...cells].map((cell) => (side === "right" ? cell.padStart(width) : cell.padEnd(width)));
  };
  const paths = column("Folder", "left", (_, path) => `\`${path}\``);
  const columns = [
    paths,
    column("Passed", "right", ({ passed }) => count(passed)),
    column("Failed", "right", ({ failed }) => count(failed)),
    column("What fails", "left", ({ reasons }) => [...reasons].join(" ")),
  ];
  return paths.map((_, row) => `| ${columns.map((cells) => cells[row]).join(" | ")} |`).join("\n");
}
