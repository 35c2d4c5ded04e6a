// What the zygote does once, so that its forks need not. See worker/rehearsal.h.
import { Format } from "../../ipc/context/supervisor.capnp.ts";
import { type Found, withFiles } from "./code.ts";
import { internal } from "./internals.ts";
import { forgetPackages } from "./packages.ts";
import { shut } from "./threads/port_state.ts";
import { drainMessagePort } from "./threads/ports.ts";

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
  // An `import` reads each export, and some load more.
  for (const id of ids.split(" ")) Object.values(internal(id));
};

/** A fork waits for the step that is under way, so each is short. */
const steps: (() => void)[] = [
  load("worker_threads module os"),
  load("fs util"),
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

function echoOnce(): void {
  const { port1, port2 } = new (internal("worker_threads").MessageChannel)();
  port1.on("message", (data: unknown) => port1.postMessage(data));
  port2.postMessage({ id: count, text: "a" });
  drainMessagePort(port1);
  // At once: a port must not outlive the rehearsal, and `close` would leave a task.
  for (const port of [port1, port2]) shut(port);
}

/** Leaves nothing that a script can see, once its task is over. */
export function rehearse(): void {
  // No file can have these paths, and V8 would not compile the same script twice.
  const [script, module] = [`/dev/null/${++count}.js`, `/dev/null/${count}.mjs`];
  const files: Found[] = [
    [true, script, 'const { parentPort } = require("worker_threads");', Format.Detect],
    [true, module, 'import { parentPort } from "node:worker_threads";', Format.Detect],
  ];
  withFiles(files, () => {
    Module._load(script);
    // Not the context's own loader, which would remember it.
    void internal("internal/modules/esm/loader").createModuleLoader().import(`file://${module}`, undefined, {});
  });
  echoOnce();
  forgetPackages();
  delete Module._cache[script];
  for (const key of Object.keys(Module._pathCache)) delete Module._pathCache[key];
}
