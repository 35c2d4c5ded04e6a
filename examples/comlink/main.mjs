// Comlink, unchanged from npm, makes the objects of a sealed process look local.
//
//   ./dev run examples/comlink/main.mjs
import * as Comlink from "comlink";

const remote = Comlink.wrap(new Worker(new URL("worker.mjs", import.meta.url), { type: "module" }));

// The index stays in the worker. This is a proxy for it, with a channel of its own.
const index = await new remote.Index();
const documents = { sandbox: "a sealed process", worker: "a script that runs sealed", port: "one end of a channel" };
const onProgress = Comlink.proxy((done, total) => console.log(`progress: ${done} of ${total}`));
await index.addAll(documents, onProgress);
console.log('"sealed" is in:', await index.search("sealed"));
await index.read("missing").catch((error) => console.log(`the remote error arrives: ${error}`));
index[Comlink.releaseProxy]();

const bytes = new Uint8Array(1_000_000).fill(2);
const { length } = bytes;
const sum = await remote.sum(Comlink.transfer(bytes, [bytes.buffer]));
console.log(`summed ${length} bytes to ${sum}; ${bytes.length} are left here`);
