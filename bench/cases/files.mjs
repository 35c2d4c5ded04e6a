// Reading files that the runner generated, which are in the page cache.
import { createReadStream, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { expect, reportTime, timeCalls, timeSteps } from "./support.mjs";

const small = fileURLToPath(new URL("../generated/small.txt", import.meta.url));
const large = fileURLToPath(new URL("../generated/large.txt", import.meta.url));

const readSmallSync = () => readFileSync(small, "utf8").length === 2 ** 10;
reportTime("readFileSync, 1 kB", await timeCalls(readSmallSync), "µs");

const readSmall = async () => expect((await readFile(small, "utf8")).length === 2 ** 10);
reportTime("readFile, 1 kB", await timeSteps(readSmall, 250), "µs");

const readLarge = async () => expect((await readFile(large)).length === 2 ** 26);
reportTime("readFile, 64 MB", await timeSteps(readLarge, 250), "ms");

const streamLarge = async () => {
  let length = 0;
  for await (const chunk of createReadStream(large)) length += chunk.length;
  expect(length === 2 ** 26);
};
reportTime("createReadStream, 64 MB", await timeSteps(streamLarge, 250), "ms");
