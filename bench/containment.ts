// How well limits hold, and how the supervisor scales. These have no peer.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { judge } from "./judge.ts";
import { childrenOf, cpuMsOf, descriptorCountOf, familyOf, field } from "./processes.ts";
import { bulkhead, formatNumber, percentile, printRow, root, run } from "./support.ts";

interface Report {
  script: string;
  reason: string;
  cpuMs: number;
  wallMs: number;
}

const script = (name: string) => join(import.meta.dirname, "containment", name);
const copies = (count: number, code: string) => Array.from({ length: count }, () => ["-e", code]).flat();

async function inScratch<T>(body: (folder: string) => Promise<T>): Promise<T> {
  mkdirSync(join(root, "build/bench"), { recursive: true });
  const folder = mkdtempSync(join(root, "build/bench/scratch-"));
  try {
    return await body(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function runTabs(args: string[], onLine?: (line: string, pid: number) => unknown): Promise<Report[]> {
  return inScratch(async (folder) => {
    await run([bulkhead, "run", "--report", join(folder, "report"), ...args], onLine, { stderr: "ignore" });
    const lines = readFileSync(join(folder, "report"), "utf8").trim().split("\n");
    return lines.map((line) => JSON.parse(line));
  });
}

async function precision(): Promise<void> {
  for (const [load, jobs] of [
    ["one at a time", 1],
    ["with all cores busy", 4 * availableParallelism()],
  ] as const) {
    for (const [option, used] of [
      ["--cpu", "cpuMs"],
      ["--timeout", "wallMs"],
    ] as const) {
      const reports = await runTabs([option, "20ms", `--jobs=${jobs}`, ...copies(200, "for (;;);")]);
      const late = percentile(
        reports.map((report) => report[used] - 20),
        99,
      );
      printRow(`\`${option}\` is passed by, ${load}, 99th percentile (ms)`, formatNumber(late));
    }
  }
}

const BOMBS = {
  objects: "for (const all = []; ; ) all.push({ n: all.length });",
  arrays: "for (const all = []; ; ) all.push(new Array(1e5).fill(0.5));",
  strings: "for (const all = []; ; ) all.push(JSON.stringify([all.length, 'x'.repeat(1e5)]));",
  "one huge string": "JSON.stringify(new Array(400).fill('x'.repeat(1e6)));",
  buffers: "for (const all = []; ; ) try { all.push(new Uint8Array(1 << 20).fill(1)); } catch {}",
  WebAssembly:
    "for (const m = new WebAssembly.Memory({ initial: 1 }); ; ) new Uint8Array(m.buffer).fill(1), m.grow(64);",
  ICU: "for (const all = []; ; ) all.push(new Intl.DateTimeFormat('de', { timeStyle: 'full' }));",
  parser: "eval('[' + 'a=>a,'.repeat(4e6) + ']');",
  timers: "for (;;) setTimeout(() => {}, 1e6);",
  "unread messages":
    "for (const { port1 } = globalThis.c = new MessageChannel(), s = 'x'.repeat(1e4); ; ) port1.postMessage(s);",
};

/** The most private memory that a close watch saw, less what the context had when its script began. */
async function peakMbOf(code: string, limit: string): Promise<number> {
  let peak = 0;
  const pause = "console.log('ready'); for (const end = Date.now() + 50; Date.now() < end; );";
  const [report] = await runTabs(["--memory", limit, "-e", pause + code], (_, supervisor) => {
    const tab = childrenOf(supervisor)[1] as number;
    const base = field(tab, "status", "RssAnon");
    for (let held = base; held > 0; held = field(tab, "status", "RssAnon")) peak = Math.max(peak, held - base);
  });
  return report?.reason === "memory" ? peak / 1024 : Number.NaN;
}

async function bombs(): Promise<void> {
  for (const limit of ["32M", "256M"]) {
    const peaks: [string, number][] = [];
    for (const [name, code] of Object.entries(BOMBS)) peaks.push([name, await peakMbOf(code, limit)]);
    const failed = peaks.filter(([, peak]) => Number.isNaN(peak));
    const [name, peak] = failed[0] ?? peaks.reduce((worst, next) => (next[1] > worst[1] ? next : worst));
    printRow(
      `the highest of ${peaks.length} memory bombs under \`--memory ${limit}\`: ${name} (MB)`,
      formatNumber(peak),
    );
  }
}

async function soak(): Promise<void> {
  const marks: string[] = [];
  const [report] = await runTabs([script("soak.mjs")], (line, pid) => {
    const figures = [descriptorCountOf(pid), field(pid, "status", "RssAnon"), childrenOf(pid).length];
    marks.push(`after ${formatNumber(Number(line))}: ${figures.map(formatNumber).join(", ")}`);
  });
  const figures = report?.reason === "completed" ? `${marks[0]}; ${marks.at(-1)}` : "failed";
  printRow("contexts come and go, a tenth hostile: the supervisor's descriptors, kB and children", figures);
}

async function crowd(): Promise<void> {
  await runTabs(["--max-contexts=off", "--memory=off", script("crowd.mjs")], (line) => {
    const { idle, ms } = JSON.parse(line);
    printRow(`start one more worker beside ${formatNumber(idle)} idle ones (ms)`, formatNumber(ms));
  });
}

function batch(): Promise<void> {
  return inScratch(async (folder) => {
    const files = Array.from({ length: 10_000 }, (_, i) => join(folder, `${i}.js`));
    for (const file of files) writeFileSync(file, "console.log(__filename.length);");
    const start = performance.now();
    const completed = (await runTabs(files)).filter(({ reason }) => reason === "completed").length;
    const seconds = completed === files.length ? (performance.now() - start) / 1000 : Number.NaN;
    printRow("10,000 scripts in one run (s)", formatNumber(seconds));
  });
}

async function fairness(): Promise<void> {
  await runTabs(["--timeout=7s", script("mob.mjs"), script("quiet.mjs")], (line) => {
    const { name, value } = JSON.parse(line.slice(line.indexOf("{")));
    printRow(`beside a tab with 100 busy workers: ${name}`, formatNumber(value));
  });
}

async function idleCost(): Promise<void> {
  await runTabs([script("pauses.mjs")], async (line, pid) => {
    const before = cpuMsOf(familyOf(pid));
    await sleep(1000);
    printRow(`CPU time of all processes, ${line} (ms a second)`, formatNumber(cpuMsOf(familyOf(pid)) - before));
  });
}

const CALLBACKS = 100_000;
const TRACED = {
  "an immediate": "setImmediate(function again() { if (--left > 0) setImmediate(again); });",
  "an `await`": "(async () => { while (--left > 0) await null; })();",
};

/** By the CPU time in the report. The JSON has room for all of them. */
function tracing(): Promise<void> {
  return inScratch(async (folder) => {
    for (const [name, code] of Object.entries(TRACED)) {
      const cpuMs = async (left: number, ...options: string[]) =>
        (await runTabs([...options, "-e", `let left = ${left}; ${code}`]))[0]?.cpuMs ?? Number.NaN;
      const each = async (...options: string[]) =>
        formatNumber((((await cpuMs(CALLBACKS, ...options)) - (await cpuMs(1, ...options))) * 1000) / CALLBACKS);
      const figures = `${await each()}; ${await each("--trace", join(folder, "trace.json"))}`;
      printRow(`CPU time of ${name}, without and with \`--trace\` (µs)`, figures);
    }
  });
}

export const containmentCases: Record<string, () => Promise<void>> = {
  precision,
  bombs,
  fairness,
  idle: idleCost,
  crowd,
  batch,
  judge,
  tracing,
  soak,
};
