// Writes what /json/protocol serves, as a C++ string: `node describe_protocol.ts OUTPUT`.
// Clients build their methods from it, so it needs the domains' shapes and none of their prose.
import { readFileSync, writeFileSync } from "node:fs";

const OF_V8 = ["Console", "Debugger", "HeapProfiler", "Profiler", "Runtime", "Schema"];
const named = (...names: string[]) => names.map((name) => ({ name }));
const NODE_WORKER = {
  domain: "NodeWorker",
  commands: named("enable", "disable", "sendMessageToWorker", "detach"),
  events: named("attachedToWorker", "receivedMessageFromWorker", "detachedFromWorker"),
};

const source = new URL(import.meta.resolve("chrome-remote-interface/lib/protocol.json"));
const { version, domains } = JSON.parse(readFileSync(source, "utf8"), (key, value) =>
  key === "description" ? undefined : value,
);
const served = [...domains.filter(({ domain }: { domain: string }) => OF_V8.includes(domain)), NODE_WORKER];
writeFileSync(process.argv[2] as string, `R"json(${JSON.stringify({ version, domains: served })})json"\n`);
