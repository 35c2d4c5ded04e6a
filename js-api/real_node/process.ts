// The parts of `process` that would reach outside it.
import { ending, exitWith } from "./exit.ts";
import { binding, errorWithCode, internal, process, replace } from "./internals.ts";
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

for (const name of ["initgroups", "setegid", "seteuid", "setgid", "setgroups", "setuid"]) {
  replace(process, name, () => () => {
    throw errorWithCode("EPERM", `EPERM: process.${name}() cannot work in a sandbox, which has no user to change`);
  });
}

/** Packages look here to learn which C library they are on. The real report would describe the machine. */
function describeProcess(): object {
  const header = { nodejsVersion: process.version, arch: process.arch, platform: process.platform };
  return { header: { ...header, componentVersions: process.versions }, sharedObjects: [] };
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
