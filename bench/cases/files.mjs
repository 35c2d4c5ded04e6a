// Files that the runner generated, which are in the page cache, and a folder to write in.
import {
  appendFileSync,
  closeSync,
  createReadStream,
  existsSync,
  openSync,
  readFileSync,
  readSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { expect, reportTime, timeCalls, timeSteps } from "./support.mjs";

const small = fileURLToPath(new URL("../generated/small.txt", import.meta.url));
const large = fileURLToPath(new URL("../generated/large.txt", import.meta.url));
const written = fileURLToPath(new URL("../generated/written.txt", import.meta.url));
const pipe = fileURLToPath(new URL("../generated/pipe", import.meta.url));

const readSmallSync = () => readFileSync(small, "utf8").length === 2 ** 10;
reportTime("readFileSync, 1 kB", await timeCalls(readSmallSync), "µs");

reportTime("statSync", await timeCalls(() => statSync(small).size === 2 ** 10), "µs");
reportTime("existsSync, of a missing file", await timeCalls(() => !existsSync(`${small}.not`)), "µs");

const buffer = Buffer.alloc(64);
const readStart = () => {
  const file = openSync(small);
  const count = readSync(file, buffer);
  closeSync(file);
  return count === 64;
};
reportTime("openSync, readSync and closeSync", await timeCalls(readStart), "µs");

const line = "one line of a log, which is forty bytes\n";
const log = openSync(written, "w");
reportTime("writeSync, a line", await timeCalls(() => writeSync(log, line) === 40), "µs");
closeSync(log);

const append = () => appendFileSync(written, line) === undefined;
reportTime("appendFileSync, a line", await timeCalls(append), "µs");

const [writer, reader] = [openSync(pipe, "r+"), openSync(pipe)];
const block = Buffer.alloc(4000, 7);
const readBytes = () => {
  writeSync(writer, block);
  for (let i = 0; i < block.length; i++) expect(readSync(reader, buffer, 0, 1) === 1 && buffer[0] === 7);
};
reportTime("readSync, one byte from a pipe", (await timeSteps(readBytes, 200)) / block.length, "µs");

const contents = Buffer.alloc(2 ** 24, "text ");
reportTime("writeFileSync, 16 MB", await timeSteps(() => writeFileSync(written, contents), 250), "ms");
expect(statSync(written).size === contents.length);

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
