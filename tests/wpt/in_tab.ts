// `bulkhead run in_tab.ts -- SUITE FILE` runs one file of the suite, and does for it what the suite's server would.
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Result, resultMark, wholeFile } from "./results.ts";

/** How testharness.js reports on a subtest or on the file. A status of zero is good. */
interface Outcome {
  status: number;
  message: string | null;
}
declare function add_result_callback(callback: (subtest: Outcome & { name: string }) => void): void;
declare function add_completion_callback(callback: (subtests: unknown, file: Outcome) => void): void;
declare function addEventListener(type: string, listener: (event: Event) => void): void;
declare function importScripts(...urls: string[]): void;
declare const Worker: new (url: string | URL, options?: object) => object;

const [suite, file] = process.argv.slice(2) as [string, string];

/** The file behind a URL that is relative to the test, or to the suite if it starts with a slash. */
const pathOf = (url: string) => join(suite, decodeURIComponent(new URL(url, `wpt:/${file}`).pathname));

const source = readFileSync(join(suite, file), "utf8");

/** The values of the test's `// META: key=value` lines. */
const meta = (key: string) => source.match(new RegExp(`(?<=^// *META: *${key}=).*`, "gm")) ?? [];

const realFetch = fetch;

async function fetchFromSuite(input: string | URL | Request, options?: RequestInit): Promise<Response> {
  if (typeof input !== "string" || URL.canParse(input)) return realFetch(input, options);
  const path = pathOf(input);
  return existsSync(path) ? new Response(readFileSync(path)) : new Response(null, { status: 404 });
}

class WorkerFromSuite extends Worker {
  constructor(url: string, options?: object) {
    super(URL.canParse(url) ? url : pathToFileURL(pathOf(url)), options);
  }
}

function report(name: string, { status, message }: Outcome): void {
  const result: Result = status === 0 ? { name } : { name, failure: message ?? `status ${status}` };
  process.stdout.write(`\n${resultMark}${JSON.stringify(result)}\n`);
}

const load = (...urls: string[]) => importScripts(...urls.map((url) => pathToFileURL(pathOf(url)).href));

Object.assign(globalThis, {
  fetch: fetchFromSuite,
  Worker: WorkerFromSuite,
  GLOBAL: { isWindow: () => false, isWorker: () => false, isShadowRealm: () => false },
  META_TITLE: meta("title")[0] ?? basename(file, ".any.js"),
});
// The harness listens too, and decides whether an error fails the file.
for (const type of ["error", "unhandledrejection"]) addEventListener(type, (event) => event.preventDefault());
// A test may wait for what keeps no tab alive, such as `AbortSignal.timeout`.
setInterval(() => {}, 1000);

load("/resources/testharness.js");
add_result_callback((subtest) => report(subtest.name, subtest));
add_completion_callback((_, outcome) => {
  if (outcome.status !== 0) report(wholeFile, outcome);
  process.exit(0);
});
load(...meta("script"), `/${file}`);
