// Runs each script beside the ticker, in Bulkhead and in a worker thread of Node.js, and prints a table.
// Usage: node measure.mjs [SCRIPT...]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { familyOf, field, memoryOf } from "../../../bench/processes.ts";
import { bulkhead, printHeading, printRow } from "../../../bench/support.ts";

const folder = join(import.meta.dirname, "..");
const TICKER_SECONDS = "1.5";
const CAP = { memoryMb: 2000, threads: 1000, seconds: 5 };
const LIMITS = ["--max-block=500ms", "--cpu=1s", "--memory=64M", "--max-contexts=32"];

const runtimes = {
  Bulkhead: (script) => [bulkhead, "run", ...LIMITS, "ticker.mjs", script, "--", TICKER_SECONDS],
  "Node.js": (script) => [process.execPath, "compare/node-host.mjs", TICKER_SECONDS, `./${script}`, "64", "500"],
};

/** Of all its processes. The exact figure is slow to get, and holds up a large process meanwhile. */
function memoryMbOf(family) {
  return (family.length === 1 ? field(family[0], "status", "VmHWM") : memoryOf(family)) / 1024;
}

/** Kills the whole run if it passes a cap. */
async function measure([program, ...args]) {
  const child = spawn(program, args, { cwd: folder, stdio: ["ignore", "pipe", "pipe"] });
  const start = performance.now();
  let output = "";
  let peakMb = 0;
  let passed;
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const watch = setInterval(() => {
    const family = familyOf(child.pid);
    peakMb = Math.max(peakMb, memoryMbOf(family));
    if (peakMb > CAP.memoryMb) passed ??= `${CAP.memoryMb} MB`;
    if (family.reduce((sum, pid) => sum + field(pid, "status", "Threads"), 0) > CAP.threads) {
      passed ??= `${CAP.threads} threads`;
    }
    if (performance.now() - start > CAP.seconds * 1000) passed ??= `${CAP.seconds} s`;
    if (passed) child.kill("SIGKILL");
  }, 20);
  const [, signal] = await once(child, "close");
  clearInterval(watch);
  const reason = /stopped \((\w+(?:\(\))?)\)/.exec(output)?.[1];
  const lost = passed ? `none: all was killed at ${passed}` : `none: all died by ${signal}`;
  return [signal ? lost : `\`${reason}\``, Math.round(peakMb), /worst delay was ([\d.]+)/.exec(output)?.[1] ?? "died"];
}

const all = readdirSync(folder).filter((name) => name.endsWith(".mjs") && name !== "ticker.mjs");
printHeading("Script", "Runtime", "Stopped by", "Peak memory (MB)", "Ticker's worst delay (ms)");
for (const script of process.argv.length > 2 ? process.argv.slice(2) : all) {
  for (const [name, command] of Object.entries(runtimes)) printRow(script, name, ...(await measure(command(script))));
}
