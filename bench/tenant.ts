// A Hono app as one tenant: behind a Node.js server in isolated-vm and in Bulkhead, and in workerd, which is its own server.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buildSync } from "esbuild";
import { measureServer } from "./http.ts";
import { installPeers } from "./peers.ts";
import { formatNumber, percentile, printHeading, printRow, run } from "./support.ts";

export const ISOLATED_VM = "isolated-vm@7.0.2";
const WORKERD = "workerd@1.20261217.1";

const WORKERD_CONFIG = `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "main", worker = (modules = [(name = "app", esModule = embed "tenant.mjs")], compatibilityDate = "2025-01-01"))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`;

const load = (port: number) => measureServer({ port, connections: 64, keepAlive: true, ending: "the end" }, 3000);

async function measureHost(host: string, folder: string, form: string): Promise<number> {
  let rate = Number.NaN;
  const command = [process.execPath, join(import.meta.dirname, "embedding/tenant/server.mjs"), host, folder, form];
  await run(command, async (port) => (rate = await load(Number(port))), { timeoutMs: 60_000 });
  return rate;
}

async function measureWorkerd(folder: string): Promise<number> {
  const [program = "workerd"] = globSync(join(folder, "node_modules/@cloudflare/*/bin/workerd"));
  const server = spawn(program, ["serve", join(folder, "workerd.capnp"), "--control-fd=1"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(server, "close");
  try {
    const [line] = await once(createInterface(server.stdout), "line");
    return await load(JSON.parse(line).port);
  } finally {
    server.kill("SIGKILL");
    await closed;
  }
}

export async function compareTenants(runs: number): Promise<void> {
  const folder = installPeers("bench-tenant", [ISOLATED_VM, WORKERD]);
  const entryPoints = [join(import.meta.dirname, "embedding/tenant/app.mjs")];
  buildSync({ entryPoints, bundle: true, format: "iife", globalName: "tenant", outfile: join(folder, "tenant.js") });
  buildSync({ entryPoints, bundle: true, format: "esm", outfile: join(folder, "tenant.mjs") });
  writeFileSync(join(folder, "workerd.capnp"), WORKERD_CONFIG);

  printHeading(
    "A Hono tenant, 64 requests in flight (requests/s)",
    "workerd",
    "isolated-vm",
    "Bulkhead",
    "Lead over isolated-vm",
  );
  for (const [form, name] of Object.entries({ messages: "as a Request and a Response", records: "as plain objects" })) {
    const samples: [number[], number[], number[]] = [[], [], []];
    for (let i = 0; i < runs; i++) {
      if (form === "messages") samples[0].push(await measureWorkerd(folder));
      samples[1].push(await measureHost("isolatedVm", folder, form));
      samples[2].push(await measureHost("bulkhead", folder, form));
    }
    const [workerd, theirs, ours] = samples.map((rates) => percentile(rates, 50)) as [number, number, number];
    printRow(
      name,
      form === "messages" ? formatNumber(workerd) : "",
      formatNumber(theirs),
      formatNumber(ours),
      `${(ours / theirs).toFixed(2)}x`,
    );
  }
}
