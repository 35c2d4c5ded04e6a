// Round trips of values of many kinds and sizes.
import { expect, reportTime, request, startWorker, timeAfterPauses, timeSteps } from "./support.mjs";

const list = (length, make) => Array.from({ length }, (_, i) => make(i));
const row = (id) => ({ id, name: `row ${id}`, score: id / 7, tags: ["a", "b"], home: { city: "Malmö", zip: id } });
const tree = (depth) => (depth === 0 ? { leaf: true } : { left: tree(depth - 1), right: tree(depth - 1) });
const text = (length) => [..."0123456789".repeat(Math.min(length, 1e3) / 10)].join("").repeat(Math.ceil(length / 1e3));
const mixed = (i) => ({ at: new Date(i), tags: new Set([i]), bytes: new Uint8Array(16), big: BigInt(i), rule: /a+/ });

const values = [
  ["a small object", "µs", () => ({ id: 1, method: "add", args: [1, 2] })],
  ["a string of 10 B", "µs", () => text(10)],
  ["a string of 10 kB", "µs", () => text(1e4)],
  ["a string of 1 MB", "µs", () => text(1e6)],
  ["a string of 100 MB", "ms", () => text(1e8)],
  ["a typed array of 1 kB", "µs", () => new Float32Array(256)],
  ["a typed array of 8 MB, copied", "ms", () => new Float64Array(1e6).fill(1)],
  ["10,000 records", "ms", () => list(1e4, row)],
  ["a Map of 10,000 entries", "ms", () => new Map(list(1e4, (i) => [`key ${i}`, i]))],
  ["an object with 10,000 keys", "ms", () => Object.fromEntries(list(1e4, (i) => [`key ${i}`, i]))],
  ["a tree 13 deep", "ms", () => tree(13)],
  ["1,000 objects of mixed types", "ms", () => list(1e3, mixed)],
];

const worker = startWorker("echo");
for (const [name, unit, make] of values) {
  const value = make();
  const step = async () => expect((await request(worker, value)).length === value.length);
  reportTime(`round trip: ${name}`, await timeSteps(step), unit);
}

const small = async (id) => expect((await request(worker, { id, method: "add", args: [1, 2] })).id === id);
reportTime("round trip: a small object, after a pause", await timeAfterPauses(small), "µs");
const page = list(100, row);
const hundred = async () => expect((await request(worker, page)).length === page.length);
reportTime("round trip: 100 records, after a pause", await timeAfterPauses(hundred), "µs");

for (const [name, unit, bytes] of [
  ["64 kB", "µs", 1 << 16],
  ["16 MB", "ms", 1 << 24],
]) {
  let buffer = new Uint8Array(bytes).fill(1).buffer;
  const step = async () => {
    buffer = await request(worker, buffer, [buffer]);
    const view = new Uint8Array(buffer);
    for (let at = 0; at < bytes; at += 4096) expect(view[at] === 1);
  };
  reportTime(`round trip: ${name} transferred, and each page read`, await timeSteps(step), unit);
}
worker.terminate();
