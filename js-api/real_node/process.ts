// The parts of `process` that would reach outside it.
import "./users.ts";
import { ending, exitWith } from "./exit.ts";
import { binding, internal, process, replace } from "./internals.ts";
import { refusal } from "./refusals.ts";

const { os } = binding("constants");
const SIGNAL_NAMES = new Map(
  Object.entries<number>(os.signals)
    .map(([name, number]) => [number, name] as const)
    .reverse(),
);
const IGNORED_SIGNALS = ["SIGCHLD", "SIGCONT", "SIGPIPE", "SIGURG", "SIGWINCH", "SIGUSR1", "SIGSTOP", "SIGTSTP"];

function endAsBy(signal: string, cause: string): never {
  ending.failure = cause;
  return exitWith(128 + os.signals[signal]);
}

// Its own caches the folder, which a fork may have another of.
replace(process, "cwd", () => () => binding("process_methods").cwd());

// The real one lies in the process's arguments, which `ps` shows.
Reflect.deleteProperty(process, "title");
process.title = "node";

replace(process, "abort", () => () => endAsBy("SIGABRT", "it called process.abort()"));

replace(process, "_kill", () => (pid, number) => {
  if (pid !== process.pid && pid !== 0) return -os.errno.EPERM;
  if (number === 0) return 0;
  const name = SIGNAL_NAMES.get(number);
  if (name === undefined) return -os.errno.EINVAL;
  if (name !== "SIGKILL" && process.listenerCount(name) > 0) {
    internal("timers").setImmediate(() => process.emit(name, name, number));
  } else if (!IGNORED_SIGNALS.includes(name)) {
    endAsBy(name, `it sent itself ${name}`);
  }
  return 0;
});

/** libuv's names for what Node.js counts as active. */
const HANDLE_TYPES: Record<string, string> = { TCPServerWrap: "tcp", TCPSocketWrap: "tcp", Timeout: "timer" };

/** Has what is about the context itself. The real report would also describe the machine. */
function describeProcess(error: Error = new Error("JavaScript Callstack")): object {
  const { version: nodejsVersion, arch, platform, versions: componentVersions, pid: processId, release } = process;
  const [message, ...stack] = `${error.stack}`.split("\n").map((line) => line.trim());
  const heap = internal("v8").getHeapStatistics();
  const { user, system } = process.cpuUsage();
  const types: string[] = process.getActiveResourcesInfo().flatMap((name: string) => HANDLE_TYPES[name] ?? []);
  return {
    header: {
      ...{ event: "JavaScript API", trigger: "GetReport", filename: null, dumpEventTime: new Date().toISOString() },
      ...{ processId, cwd: process.cwd(), commandLine: process.argv },
      ...{ nodejsVersion, arch, platform, componentVersions, release },
    },
    javascriptStack: { message, stack, errorProperties: {} },
    javascriptHeap: {
      totalMemory: heap.total_heap_size,
      usedMemory: heap.used_heap_size,
      externalMemory: heap.external_memory,
      memoryLimit: heap.heap_size_limit,
    },
    nativeStack: [],
    resourceUsage: { rss: process.memoryUsage.rss(), userCpuSeconds: user / 1e6, kernelCpuSeconds: system / 1e6 },
    libuv: types.map((type) => ({ type, is_active: true, is_referenced: true })),
    workers: [],
    environmentVariables: { ...process.env },
    userLimits: {},
    sharedObjects: [],
  };
}

Object.defineProperty(process, "report", {
  get() {
    const { report } = internal("internal/process/report");
    report.getReport = describeProcess;
    report.writeReport = refusal("process.report.writeReport()", "it would describe the machine");
    for (const name of ["reportOnFatalError", "reportOnSignal", "reportOnUncaughtException"]) {
      Object.defineProperty(report, name, { get: () => false, set() {} });
    }
    return report;
  },
});
