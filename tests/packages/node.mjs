// For --node. It calls into libraries that only that kind of context loads.
import { once } from "node:events";
import { DatabaseSync } from "node:sqlite";
import { Worker } from "node:worker_threads";
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";

const { product } = new DatabaseSync(":memory:").prepare("select 6 * 7 as product").get();
const { length } = zstdDecompressSync(zstdCompressSync(Buffer.alloc(1000)));
const worker = new Worker("require('node:worker_threads').parentPort.postMessage(42)", { eval: true });
const [answer] = await once(worker, "message");
console.log(`sqlite ${product}, zstd ${length}, worker ${answer}`);
