// Recurses deeper than the usual stack allows.
import { readFileSync } from "node:fs";

const sum = (n) => (n === 0 ? 0 : n + sum(n - 1));
console.log(sum(Number(readFileSync(0, "utf8"))));
