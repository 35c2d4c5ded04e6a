// `./dev bench [--runs N] [CASE...]` prints the tables of docs/performance.md.
import { parseArgs } from "node:util";
import { containmentCases } from "./containment.ts";
import { embeddingCases } from "./embedding.ts";
import { compareWithPeers, peerCases } from "./peers.ts";
import { printHeading } from "./support.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "3" } },
});
const known = [...peerCases, ...Object.keys(containmentCases), ...Object.keys(embeddingCases)];
const wanted = positionals.length > 0 ? positionals : known;
if (!wanted.every((name) => known.includes(name))) {
  console.error(`The cases are: ${known.join(" ")}`);
  process.exit(2);
}

const compared = wanted.filter((name) => peerCases.includes(name));
if (compared.length > 0) await compareWithPeers(compared, Number(values.runs));
if (wanted.some((name) => name in containmentCases)) printHeading("", "Bulkhead");
for (const name of wanted) await containmentCases[name]?.();
for (const name of wanted) await embeddingCases[name]?.(Number(values.runs));
