import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const root = join(import.meta.dirname, "..");
/** The clients heed this variable too. */
export const bulkhead = process.env.BULKHEAD_PROGRAM ?? join(root, "build/bin/bulkhead");

/** Runs a command, with `onLine` for each line of its stdout as it comes. Returns its exit status. */
export async function run(
  [program, ...args]: string[],
  onLine: (line: string, pid: number) => unknown = () => {},
  { stderr = "inherit" as "inherit" | "ignore", timeoutMs = 600_000 } = {},
): Promise<number> {
  const child = spawn(program as string, args, { stdio: ["ignore", "pipe", stderr], timeout: timeoutMs });
  const closed = once(child, "close");
  for await (const line of createInterface(child.stdout)) await onLine(line, child.pid as number);
  return (await closed)[0] ?? 128;
}

export function percentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.round(((values.length - 1) * percent) / 100)] ?? Number.NaN;
}

/** Three significant digits. */
export function formatNumber(value: number): string {
  return Number.isNaN(value) ? "failed" : value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

export function printRow(...cells: string[]): void {
  console.log(`| ${cells.join(" | ")} |`);
}

export function printHeading(...cells: string[]): void {
  console.log();
  printRow(...cells);
  printRow(...cells.map((_, i) => (i === 0 ? "---" : "--:")));
}
