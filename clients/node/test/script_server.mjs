// The host of soak.test.mjs: runs each request's body in a fresh sandbox. A GET tells what it holds.
import { createServer } from "node:http";
import { setImmediate as turn } from "node:timers/promises";
import { start } from "bulkhead";
import { descriptorsOf, outputOf, program } from "./support.mjs";

const runtime = await start();
let count = 0;

/** No script can crash the engine at will, so this does it from outside. */
async function crash(name) {
  const contexts = JSON.parse(await outputOf(program, "ps", "--json"));
  process.kill(contexts.find((context) => context.name === name).pid, "SIGILL");
}

async function run(code, limits) {
  const name = `script ${count++} of ${process.pid}`;
  const host = { double: async (n) => 2 * n, crash: () => crash(name) };
  const sandbox = await runtime.spawn({ limits, host, name });
  try {
    return { value: await sandbox.run(code) };
  } catch ({ reason, name }) {
    return { reason, name };
  } finally {
    await sandbox.close();
  }
}

async function holdings() {
  // Finalizers run after a collection, and leave more to collect.
  for (let i = 0; i < 3; i++) await turn(globalThis.gc());
  const { rss, heapUsed } = process.memoryUsage();
  return { rss, heapUsed, descriptors: descriptorsOf() };
}

const server = createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  response.end(JSON.stringify(await (request.method === "GET" ? holdings() : run(...JSON.parse(body)))));
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
