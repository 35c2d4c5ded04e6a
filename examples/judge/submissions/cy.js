// Steps past zero if the number is even.
import { readFileSync } from "node:fs";

let sum = 1;
for (let n = Number(readFileSync(0, "utf8")); n !== 1; n -= 2) sum += 2 * n - 1;
console.log(sum);
