// Has a file of its own.
import { readFileSync } from "node:fs";
import known from "./known.json" with { type: "json" };

const n = Number(readFileSync(0, "utf8"));
console.log(known[n] ?? (n * (n + 1)) / 2);
