import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { start } from "bulkhead";

export const folder = join(fileURLToPath(import.meta.url), "../..");

export const program = process.env.BULKHEAD_PROGRAM ?? join(folder, "runtime/bin/bulkhead");

/** Whether the shared runtime runs its scripts on Node.js itself. */
export const isOnNode = process.env.KIND === "node";

/** A runtime for all the tests of one file. */
export async function sharedRuntime() {
  const runtime = await start();
  after(() => runtime.close());
  for (const name of isOnNode ? ["spawn", "template"] : []) {
    const method = runtime[name].bind(runtime);
    runtime[name] = (options) => method({ node: true, ...options });
  }
  for (const name of isOnNode ? ["exec", "execSync"] : []) {
    const method = runtime[name].bind(runtime);
    runtime[name] = (source, options) => method(source, { node: true, ...options });
  }
  return runtime;
}

export const outputOf = async (file, ...args) => (await promisify(execFile)(file, args)).stdout;

/** Runs the body of an async function in a new Node.js, with `bulkhead` in scope. Gives what it prints. */
export async function inNewProcess(body, ...flags) {
  const code = `const bulkhead = require(${JSON.stringify(folder)}); (async () => { ${body} })()`;
  return outputOf(process.execPath, ...flags, "-e", code);
}

export async function until(condition) {
  while (!(await condition())) await sleep(5);
}

export const descriptorsOf = () => readdirSync("/proc/self/fd").length;

export function withResolvers() {
  const deferred = {};
  deferred.promise = new Promise((resolve) => Object.assign(deferred, { resolve }));
  return deferred;
}

/** Runs Node.js until the test ends. Its first line has the URL that it serves. */
export async function startServer(t, ...args) {
  const server = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(server, "close");
  t.after(() => server.kill() && closed);
  const [line] = await once(createInterface(server.stdout), "line");
  return { url: /http:\S+/.exec(line)[0] };
}

/** Gives a function that spawns a sandbox for the length of a test. */
export function spawnerOf(runtime) {
  return async (t, options) => {
    const sandbox = await runtime.spawn(options);
    t.after(() => sandbox.close());
    return sandbox;
  };
}

/** Numbers from 0 to 1, the same in each run. */
export function seededRandom(seed) {
  return () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return seed / 2 ** 32;
  };
}
