// What the zygote does once, so that its forks need not. See worker/rehearsal.h.
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { withFiles } from "./code.ts";
import { internal } from "./internals.ts";
import { forgetPackages } from "./packages.ts";

const { Module } = internal("internal/modules/cjs/loader");

/** It draws no number that Node.js would keep. */
function useCrypto(): void {
  const crypto = internal("crypto");
  for (const hash of ["sha256", "sha1", "sha512", "md5"]) crypto.createHash(hash).update("a").digest("hex");
  crypto.createHmac("sha256", "a").update("b").digest("base64");
  const cipher = crypto.createCipheriv("aes-256-gcm", crypto.randomBytes(32), crypto.randomBytes(12));
  cipher.update("a");
  cipher.final();
  crypto.randomUUID({ disableEntropyCache: true });
}

function useZlib(): void {
  const zlib = internal("zlib");
  zlib.gunzipSync(zlib.gzipSync("a")).toString();
}

const load = (ids: string) => () => {
  for (const id of ids.split(" ")) internal(id);
};

/** A fork waits for the step that is under way, so each is short. */
const steps: (() => void)[] = [
  load("worker_threads module os"),
  load(
    "internal/modules/esm/module_job internal/modules/esm/translators internal/modules/esm/load internal/modules/esm/resolve",
  ),
  load("crypto"),
  useCrypto,
  load("zlib"),
  useZlib,
  load("assert async_hooks perf_hooks querystring readline timers/promises stream/promises"),
  load("net dns tty child_process"),
  load("http"),
  load("tls https"),
  load("stream/web internal/abort_controller internal/encoding internal/blob"),
  load("internal/deps/undici/undici"),
];

export function loadAhead(): boolean {
  const step = steps.shift();
  step?.();
  return step !== undefined;
}

let count = 0;

/** Leaves nothing that a script can see. */
export function rehearse(): void {
  // No file can have this path, and V8 would not compile the same script twice.
  const path = `/dev/null/${++count}.js`;
  const source = `const { MessageChannel, receiveMessageOnPort } = require("worker_threads");
    const { port1, port2 } = new MessageChannel();
    port2.postMessage({ id: ${count}, text: __filename });
    receiveMessageOnPort(port1);`;
  withFiles([[true, path, source, Format.Detect]], () => Module._load(path));
  forgetPackages();
  delete Module._cache[path];
  for (const key of Object.keys(Module._pathCache)) delete Module._pathCache[key];
}
