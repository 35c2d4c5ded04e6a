// `./dev wpt` runs the Web Platform Tests, and prints the table of docs/web-apis.md.
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { type ExpectedFailure, Score, tableOf } from "./score.ts";
import { findTests, runTest } from "./suite.ts";

const usage = `Usage: ./dev wpt [OPTION...] FOLDER_OF_THE_SUITE [PATH...]

A PATH is a folder or a file in the suite. With none, the folders of docs/web-apis.md are run.

  --program FILE   the bulkhead to test (default: build/bin/bulkhead)
  --expected FILE  the list of expected failures (default: tests/wpt/expected_failures.ts)
  --timeout TIME   for each file (default: 120s)`;

const scoredFolders = [
  "console",
  "dom/abort",
  "dom/events",
  "html/webappapis",
  "webmessaging",
  "web-locks",
  "hr-time",
  "user-timing",
  "url",
  "urlpattern",
  "encoding",
  "streams",
  "FileAPI",
  "compression",
  "WebCryptoAPI",
];

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        program: { type: "string", default: join(import.meta.dirname, "../../build/bin/bulkhead") },
        expected: { type: "string", default: join(import.meta.dirname, "expected_failures.ts") },
        timeout: { type: "string", default: "120s" },
      },
    });
  } catch (error) {
    refuse(`${(error as Error).message}\n\n${usage}`);
  }
}

const { values, positionals } = readArguments();
const [folder = refuse(usage), ...paths] = positionals;
const suite = resolve(folder);
if (!existsSync(join(suite, "resources/testharness.js"))) {
  refuse(`${folder} is not a copy of the Web Platform Tests: it has no resources/testharness.js`);
}
const tests = new Map((paths.length > 0 ? paths : scoredFolders).map((path) => [path, findTests(suite, path)]));
for (const [path, files] of tests) if (files.length === 0) refuse(`${folder} has no *.any.js test at ${path}`);
const expectedFailures: ExpectedFailure[] = (await import(pathToFileURL(values.expected).href)).default;

const scores = new Map<string, Score>();
for (const [path, files] of tests) {
  const score = new Score();
  const run = async (file: string) => ({ file, results: await runTest({ ...values, suite }, file) });
  for await (const { file, results } of Readable.from(files).map(run, { concurrency: availableParallelism() })) {
    score.add(file, results, expectedFailures);
  }
  for (const surprise of score.surprises) console.error(surprise);
  if (score.surprises.length > 0) process.exitCode = 1;
  scores.set(path, score);
}
console.log(tableOf(scores));
