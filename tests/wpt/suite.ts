// Finds the files of the suite, and runs one in a tab.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type Result, resultMark, wholeFile } from "./results.ts";

export interface Setup {
  /** An absolute path. */
  suite: string;
  program: string;
  timeout: string;
}

/** The tests at or under `path`, by their paths in the suite. */
export function findTests(suite: string, path: string): string[] {
  return globSync(path.endsWith(".any.js") ? path : join(path, "**/*.any.js"), { cwd: suite })
    .filter((file) => !/tentative|idlharness/.test(file))
    .sort();
}

export async function runTest({ suite, program, timeout }: Setup, file: string): Promise<Result[]> {
  const here = import.meta.dirname;
  const grants = [`--imports=${here},${suite}`, `--allow-read=${suite}`];
  const limits = ["--timeout", timeout, "--max-block", "off"];
  const tab = spawn(program, ["run", ...grants, ...limits, join(here, "in_tab.ts"), "--", suite, file], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [stdout, stderr, [status]] = await Promise.all([text(tab.stdout), text(tab.stderr), once(tab, "close")]);
  const results: Result[] = stdout
    .split("\n")
    .filter((line) => line.startsWith(resultMark))
    .map((line) => JSON.parse(line.slice(resultMark.length)));
  if (status !== 0) results.push({ name: wholeFile, failure: `status ${status}: ${stderr.trim()}` });
  return results;
}
