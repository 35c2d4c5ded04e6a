// Serves each plug-in in plug-ins/ under its name, as /notes/..., from a live sandbox of its own: `node server.mjs [PORT]`.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { inspect } from "node:util";
// With the package installed, this is "bulkhead".
import { SandboxError, start } from "../../clients/node/dist/index.js";

const FOLDER = join(import.meta.dirname, "plug-ins");
/** For each request, and for each chunk of its answer. */
const LIMITS = { cpuMs: 1000, wallMs: 10_000, memoryMb: 64 };

const runtime = await start();
const sources = new Map(
  readdirSync(FOLDER).map((file) => [basename(file, ".mjs"), readFileSync(join(FOLDER, file), "utf8")]),
);
const tenants = new Map();

async function startTenant(name) {
  const sandbox = await runtime.spawn({
    name,
    live: true,
    limits: LIMITS,
    packages: { from: import.meta.dirname, allow: ["hono"] },
    // Quoted, since a plug-in's text must not steer the terminal.
    onLog: (level, text) => console.log(name, level, inspect(text)),
  });
  try {
    await sandbox.load(sources.get(name), { filename: `${name}.mjs` });
    return sandbox;
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}

/** One that has been closed, as for its memory, starts afresh. */
async function tenantOf(name) {
  const known = tenants.get(name);
  const sandbox = await known?.catch(() => undefined);
  if (sandbox && !sandbox.closed) return sandbox;
  if (tenants.get(name) === known) tenants.set(name, startTenant(name));
  return tenants.get(name);
}

async function serve(incoming, outgoing) {
  const [, name, path] = /^\/([^/?]*)\/?(.*)$/s.exec(incoming.url) ?? [];
  if (name === "stats") return outgoing.end(JSON.stringify(runtime.stats()));
  if (!sources.has(name)) return outgoing.writeHead(404).end("there is no such plug-in");

  const gone = new AbortController();
  outgoing.on("close", () => gone.abort());
  const { method, headers } = incoming;
  const body = method === "GET" || method === "HEAD" ? null : Readable.toWeb(incoming);
  const request = new Request(`http://${name}.plug-in/${path}`, { method, headers, body, duplex: "half" });
  const response = await (await tenantOf(name)).callWith({ signal: gone.signal }, "default.fetch", request);
  if (!(response instanceof Response)) return outgoing.writeHead(502).end("the plug-in gave no Response");

  // All tenants share one origin here, so they may set no header but this one, and their pages run no script.
  const type = response.headers.get("content-type") ?? "application/octet-stream";
  outgoing.writeHead(response.status, { "content-type": type, "content-security-policy": "sandbox" });
  await pipeline(response.body ?? [], outgoing);
}

const server = createServer((incoming, outgoing) =>
  serve(incoming, outgoing).catch((error) => {
    if (outgoing.headersSent) return outgoing.destroy();
    outgoing
      .writeHead(500)
      .end(error instanceof SandboxError ? `the plug-in failed: ${error.reason}` : "the request failed");
  }),
);
await once(server.listen(Number(process.argv[2] ?? 8080), "127.0.0.1"), "listening");
console.log(`try http://127.0.0.1:${server.address().port}`);

process.once("SIGTERM", async () => {
  server.close();
  await runtime.close({ drainMs: 5000 });
  server.closeAllConnections();
});
