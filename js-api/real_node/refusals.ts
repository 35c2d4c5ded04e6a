// What cannot work in a sealed process. The modules load, and these functions throw an error that says why.
import { afterLoading, binding, errorWithCode, type Internal, internal, process, replace } from "./internals.ts";

const NO_PROGRAMS = "it can start no other program; worker_threads works";
const NO_THREADS = "it needs a thread";
const NO_NATIVE_CODE = "it runs no native code; look for a build of the package in WebAssembly";
const NO_RESOLVER = "it has no way to a name server; dns.lookup works";

export function refusal(what: string, why: string): () => never {
  return function refuse() {
    const error = errorWithCode("ERR_NOT_IN_SANDBOX", `${what} cannot work in a sandbox: ${why}`);
    Error.captureStackTrace(error, refuse);
    throw error;
  };
}

function refuseAll(object: Internal, prefix: string, names: string[], why: string): void {
  for (const name of names) replace(object, name, () => refusal(`${prefix}.${name}()`, why));
}

refuseAll(process, "process", ["execve", "_debugProcess"], NO_PROGRAMS);
replace(process, "dlopen", () => (_module, path) => {
  throw errorWithCode("ERR_DLOPEN_DISABLED", `The add-on ${path} cannot work in a sandbox: ${NO_NATIVE_CODE}`);
});

afterLoading("internal/child_process", (exports) => {
  exports.ChildProcess.prototype.spawn = exports.spawnSync = refusal("child_process", NO_PROGRAMS);
});

afterLoading("cluster", (cluster) => refuseAll(cluster, "cluster", ["fork"], NO_PROGRAMS));

afterLoading("dgram", (dgram) => {
  dgram.createSocket = dgram.Socket.prototype.bind = refusal("dgram", "it has only TCP, and no UDP");
});

afterLoading("inspector", (inspector) => {
  const refuse = refusal("inspector", "use `bulkhead run --inspect` to debug");
  inspector.open = inspector.waitForDebugger = refuse;
  inspector.Session.prototype.connect = inspector.Session.prototype.connectToMainThread = refuse;
  inspector.close = () => {};
  // These tell a connected debugger of something.
  for (const domain of [inspector.Network, inspector.DOMStorage]) {
    for (const name of Object.keys(domain)) domain[name] = () => {};
  }
});

afterLoading("internal/util/inspector", (exports) => {
  exports.sendInspectorCommand = (_command: unknown, onError: () => unknown) => onError();
});

afterLoading("trace_events", (exports) => {
  refuseAll(exports, "trace_events", ["createTracing"], "use `bulkhead run --trace`");
  exports.getEnabledCategories = () => undefined;
});

afterLoading("v8", (v8) => {
  refuseAll(v8, "v8", ["startCpuProfile"], `${NO_THREADS}; \`bulkhead run --inspect\` can profile`);
  // Node.js says that a late flag may do nothing. Most would undo what the seal and the limits need.
  replace(v8, "setFlagsFromString", (set) => (flags) => {
    if (typeof flags !== "string" || /^--(no-?)?expose[-_]gc$/.test(flags)) set(flags);
  });
  replace(v8, "setHeapSnapshotNearHeapLimit", () => () => {});
});

const helpers = internal("internal/modules/helpers");
afterLoading("module", (exports) => {
  replace(exports, "enableCompileCache", () => () => ({
    status: helpers.constants.compileCacheStatus.DISABLED,
    message: "A sandbox keeps no compiled code on a disk",
  }));
});

for (const id of ["dns", "internal/dns/promises"]) {
  afterLoading(id, () => {
    const { prototype } = binding("cares_wrap").ChannelWrap;
    for (const name of Object.getOwnPropertyNames(prototype)) {
      if (/^query|^getHostByAddr$/.test(name)) prototype[name] = refusal("Asking for DNS records", NO_RESOLVER);
    }
  });
}

// Without `new` it would abort the process.
afterLoading("_http_common", (exports) => {
  exports.HTTPParser = new Proxy(exports.HTTPParser, {
    apply() {
      throw new TypeError("HTTPParser cannot be called without `new`");
    },
  });
});

// No signal reaches a script, and listening for this one would take a thread.
afterLoading("internal/util/trace_sigint", (exports) => replace(exports, "setTraceSigInt", () => () => {}));
