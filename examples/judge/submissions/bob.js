// Overflows 32 bits.
import { readFileSync } from "node:fs";

const n = Number(readFileSync(0, "utf8"));
console.log((n * (n + 1)) >> 1);
