// Runs each submission against each test, and prints a table of verdicts. README.md has the rules.
//   node examples/judge/judge.mjs examples/judge/tests examples/judge/submissions/*
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

const USAGE = "usage: judge.mjs [--cpu 1s] [--timeout 10s] [--memory 256M] [--stack 64M] [--node] TESTS SUBMISSION...";
const LIMITS = { cpu: "1s", timeout: "10s", memory: "256M", stack: "64M", "max-output": "8M" };
const MAIN_FILES = ["main.js", "main.mjs", "main.cjs", "main.ts"];
const BUILT = join(import.meta.dirname, "../../build/bin/bulkhead");
const BULKHEAD = existsSync(BUILT) ? BUILT : "bulkhead";

/** By the report's `reason`. Any other is a runtime error. */
const STOPS = {
  cpu: "time limit",
  timeout: "time limit",
  blocked: "time limit",
  memory: "memory limit",
  output: "output limit",
};

/** Without a byte order mark or carriage returns, which a submission should not have to expect. */
function readText(path) {
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new Error(`${path} is not text in UTF-8`);
  }
}

/** Spaces at the end of a line do not count, nor empty lines at the end. */
const tidy = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => line.trimEnd())
    .join("\n");

/** By the path of a copy of each one's input, which is made in `scratch`. */
function readTests(folder, scratch) {
  const inputs = readdirSync(folder).filter((file) => file.endsWith(".in") && !file.startsWith("."));
  if (inputs.length === 0) throw new Error(`${folder} has no tests: each is a NAME.in with its NAME.out`);
  const tests = new Map();
  for (const file of inputs.sort(new Intl.Collator("en", { numeric: true }).compare)) {
    const name = file.slice(0, -".in".length);
    const copy = join(scratch, file);
    writeFileSync(copy, readText(join(folder, file)));
    tests.set(copy, { name, index: tests.size, expected: tidy(readText(join(folder, `${name}.out`))) });
  }
  return tests;
}

/** A link is no script: it could lead to a neighbour's. */
function readSubmission(name) {
  const isFolder = lstatSync(name).isDirectory();
  const candidates = isFolder ? MAIN_FILES.map((file) => resolve(name, file)) : [resolve(name)];
  const script = candidates.find((path) => lstatSync(path, { throwIfNoEntry: false })?.isFile());
  return { name, isFolder, script, results: [] };
}

function verdictOf({ reason, phase, stdout }, { expected }) {
  if (phase === "load") return "does not load";
  if (reason !== "completed") return STOPS[reason] ?? "runtime error";
  return tidy(stdout) === expected ? "accepted" : "wrong answer";
}

/** One run of Bulkhead, which fills in the submissions' `results`. */
async function judge(submissions, tests, options) {
  if (submissions.length === 0) return;
  const resultsOf = new Map(submissions.map(({ script, results }) => [script, results]));
  const inputs = [...tests.keys()].flatMap((path) => ["--stdin", path]);
  // The inputs come first, or a submission named like them would be taken for one.
  const run = spawn(BULKHEAD, ["run", ...inputs, ...options, "--capture", "--report", "-", ...resultsOf.keys()]);
  let complaint = "";
  run.stderr.on("data", (text) => (complaint ||= `${text}`));
  createInterface({ input: run.stdout }).on("line", (line) => {
    const report = JSON.parse(line);
    const test = tests.get(report.stdin);
    const { cpuMs, peakBytes, error } = report;
    const detail = report.reason === "error" ? (error ?? `exit code ${report.exitCode}`) : "";
    resultsOf.get(report.script)[test.index] = { test, verdict: verdictOf(report, test), detail, cpuMs, peakBytes };
  });
  await once(run, "close");
  const isWhole = submissions.every(({ results }) => Object.keys(results).length === tests.size);
  if (!isWhole) throw new Error(complaint.split("\n")[0] || "Bulkhead ended early");
}

function toRow({ name, results }, testCount) {
  if (results.length === 0) return [name, `0/${testCount}`, "", "", "no script"];
  const failures = results.filter(({ verdict }) => verdict !== "accepted");
  const most = (figure) => results.reduce((highest, result) => Math.max(highest, result[figure]), 0);
  const [first] = failures;
  const detail = first?.detail ? `: ${first.detail.split("\n")[0].slice(0, 80)}` : "";
  return [
    name,
    `${testCount - failures.length}/${testCount}`,
    `${most("cpuMs").toFixed(0)} ms`,
    `${(most("peakBytes") / 2 ** 20).toFixed(1)} MB`,
    first ? `${first.verdict} on ${first.test.name}${detail}` : "accepted",
  ];
}

function printTable(rows) {
  // Names and errors are the submitters' own text, which must not act on the terminal.
  const cells = rows.map((row) => row.map((cell) => cell.replace(/\p{C}/gu, "?")));
  const widths = cells[0].map((_, column) => Math.max(...cells.map((row) => row[column].length)));
  for (const [name, ...rest] of cells) {
    const verdict = rest.pop();
    console.log([name.padEnd(widths[0]), ...rest.map((cell, i) => cell.padStart(widths[i + 1])), verdict].join("  "));
  }
}

async function main(scratch) {
  const limits = Object.entries(LIMITS).map(([name, value]) => [name, { type: "string", default: value }]);
  const { values, positionals } = parseArgs({
    options: { ...Object.fromEntries(limits), node: { type: "boolean" } },
    allowPositionals: true,
  });
  const [folder, ...names] = positionals;
  if (names.length === 0) throw new Error(USAGE);
  const tests = readTests(folder, scratch);
  const submissions = [...new Map(names.map((name) => [resolve(name), name])).values()].map(readSubmission);

  const options = Object.entries(values).map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));
  options.push("--imports=none", `--jobs=${4 * availableParallelism()}`);
  const files = submissions.filter(({ script, isFolder }) => script && !isFolder);
  const folders = submissions.filter(({ script, isFolder }) => script && isFolder);
  await judge(files, tests, options);
  await judge(folders, tests, [...options, "--allow-own"]);
  printTable([["submission", "passed", "CPU", "memory", "verdict"], ...submissions.map((it) => toRow(it, tests.size))]);
}

const scratch = mkdtempSync(join(tmpdir(), "judge-"));
try {
  await main(scratch);
} catch (error) {
  console.error(`judge: ${error.message}`);
  process.exitCode = 2;
} finally {
  rmSync(scratch, { recursive: true });
}
