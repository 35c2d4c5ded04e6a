// Runs the scripts in cases/ on Bulkhead and on its peers in turn.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, globSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { measureServer, startOrigin } from "./http.ts";
import { familyOf, memoryOf } from "./processes.ts";
import { bulkhead, formatNumber, percentile, printHeading, printRow, root, run } from "./support.ts";

const PEERS = ["deno@2.9.6", "bun@1.5.0"];
/** Real data for cases/documents.mjs, from the packages that the project has anyway. */
const DOCUMENTS = {
  "protocol.json": "chrome-remote-interface/lib/protocol.json",
  "schema.json": "@biomejs/biome/configuration_schema.json",
  "media_types.json": "mime-db/db.json",
  "messages.json": "typescript-6/lib/ja/diagnosticMessages.generated.json",
  "characters.json": "iconv-lite/encodings/tables/cp936.json",
  "script.js": "luxon/src/datetime.js",
};
const folder = join(root, "build/bench");

export interface Figure {
  name: string;
  value: number;
  unit: string;
}

export const peerCases = globSync(join(import.meta.dirname, "cases/*.mjs"))
  .map((path) => basename(path, ".mjs"))
  .filter((name) => name !== "support")
  .sort();

/** Returns the folder that they are in, which is `name` under build/. */
export function installPeers(name: string, peers: string[]): string {
  const prefix = join(root, "build", name);
  execFileSync("npm", ["install", "--prefix", prefix, "--ignore-scripts", "--silent", ...peers], { stdio: "inherit" });
  return prefix;
}

function findRuntimes(isForNode: boolean): Record<string, string[]> {
  const program = (pattern: string) => globSync(join(folder, "node_modules", pattern)).sort()[0] as string;
  return {
    "Node.js": [process.execPath, ...(isForNode ? [] : ["--require", join(import.meta.dirname, "node_worker.cjs")])],
    Deno: [program("@deno/*/deno"), "run", "--allow-all", "--quiet"],
    Bun: [program("@oven/*/bin/bun"), "run"],
    Bulkhead: [
      bulkhead,
      "run",
      ...(isForNode ? ["--node"] : []),
      `--imports=${folder}`,
      `--allow-read=${folder}`,
      `--allow-write=${join(folder, "generated")}`,
      "--allow-listen",
      "--allow-net=127.0.0.1",
    ],
  };
}

/** A tree of small modules, and one large file. */
function generateCode(): void {
  const functions = (count: number) =>
    Array.from(
      { length: count },
      (_, i) => `export function f${i}(list) { return list.map((x) => x * ${i} + 1).length; }\n`,
    );
  const answer = "self.onmessage = () => self.postMessage(f0([1]));\n";
  mkdirSync(join(folder, "generated"), { recursive: true });
  for (let i = 0; i < 200; i++) {
    const imports = [1, 2, 3, 4].map((k) => 4 * i + k).filter((child) => child < 200);
    const lines = [
      ...imports.map((child) => `import "./module${child}.mjs";\n`),
      ...functions(20),
      i === 0 ? answer : "",
    ];
    writeFileSync(join(folder, `generated/module${i}.mjs`), lines.join(""));
  }
  writeFileSync(join(folder, "generated/bundle.mjs"), functions(64_000).join("").replaceAll("export ", "") + answer);
}

function generateData(origin: string): void {
  writeFileSync(join(folder, "generated/small.txt"), Buffer.alloc(2 ** 10, "text "));
  writeFileSync(join(folder, "generated/large.txt"), Buffer.alloc(2 ** 26, "text "));
  if (!existsSync(join(folder, "generated/pipe"))) execFileSync("mkfifo", [join(folder, "generated/pipe")]);
  writeFileSync(join(folder, "generated/origin.mjs"), `export const origin = "${origin}";\n`);
  for (const [name, path] of Object.entries(DOCUMENTS)) {
    cpSync(join(root, "node_modules", path), join(folder, "generated/documents", name));
  }
}

async function measure(command: string[], name: string): Promise<Figure[]> {
  const figures: Figure[] = [];
  const holdings: [workers: number, kB: number][] = [];
  const start = performance.now();
  const onLine = async (line: string, pid: number) => {
    const printed = line.startsWith("{") ? JSON.parse(line) : {};
    if (printed.holding) holdings.push([printed.holding, memoryOf(familyOf(pid))]);
    if (printed.load)
      figures.push({ name: printed.name, value: await measureServer(printed.load), unit: "requests/s" });
    else if (printed.name) figures.push(printed);
  };
  // A peer sometimes hangs.
  await run([...command, join(folder, "cases", `${name}.mjs`)], onLine, { timeoutMs: 60_000 });
  if (name.endsWith("startup"))
    figures.push({ name: "run a one-line script", value: performance.now() - start, unit: "ms" });
  const [few, many] = holdings;
  if (few && many) figures.push({ name: "an idle worker", value: (many[1] - few[1]) / (many[0] - few[0]), unit: "kB" });
  return figures;
}

function printFigure(row: Figure, samples: Figure[][]): void {
  const medians = samples.map((figures) =>
    percentile(
      figures.filter((it) => it.name === row.name).map((it) => it.value),
      50,
    ),
  );
  const ours = medians.at(-1) as number;
  const leads = medians.slice(0, -1).map((theirs) => (row.unit.endsWith("/s") ? ours / theirs : theirs / ours));
  const lead = Math.min(...leads.filter((it) => !Number.isNaN(it)));
  printRow(`${row.name} (${row.unit})`, ...medians.map(formatNumber), `${lead.toFixed(2)}x`);
}

/** `samples` has all the figures of each runtime, Bulkhead's last. */
export function printFigures(samples: Figure[][]): void {
  for (const row of new Map(samples.flat().map((figure) => [figure.name, figure])).values()) printFigure(row, samples);
}

export async function compareWithPeers(names: string[], runs: number): Promise<void> {
  cpSync(join(import.meta.dirname, "cases"), join(folder, "cases"), { recursive: true });
  const [server, origin] = await startOrigin();
  generateCode();
  generateData(origin);
  installPeers("bench", PEERS);
  printHeading("", ...Object.keys(findRuntimes(false)), "Lead");
  for (const name of names) {
    const runtimes = findRuntimes(name.startsWith("node_"));
    const samples = Object.values(runtimes).map((): Figure[] => []);
    for (let i = 0; i < runs * (name.endsWith("startup") ? 10 : 1); i++) {
      for (const [j, command] of Object.values(runtimes).entries()) samples[j]?.push(...(await measure(command, name)));
    }
    printFigures(samples);
  }
  server.close();
}
