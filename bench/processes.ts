// What the kernel says of a process and those below it.
import { readdirSync, readFileSync } from "node:fs";

function read(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    // It has ended meanwhile.
    return "";
  }
}

/** A figure of /proc/PID/FILE, in that file's own unit. */
export function field(pid: number, file: string, name: string): number {
  return Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(read(`/proc/${pid}/${file}`))?.[1] ?? 0);
}

export function childrenOf(pid: number): number[] {
  return read(`/proc/${pid}/task/${pid}/children`).split(" ").filter(Boolean).map(Number);
}

export function familyOf(pid: number): number[] {
  return [pid, ...childrenOf(pid).flatMap(familyOf)];
}

/** Proportional set size and page tables, in kB. */
export function memoryOf(pids: number[]): number {
  return pids.reduce((sum, pid) => sum + field(pid, "smaps_rollup", "Pss") + field(pid, "status", "VmPTE"), 0);
}

export function cpuMsOf(pids: number[]): number {
  return pids.reduce((sum, pid) => sum + Number(read(`/proc/${pid}/schedstat`).split(" ")[0]) / 1e6, 0);
}

export function descriptorCountOf(pid: number): number {
  return readdirSync(`/proc/${pid}/fd`).length;
}
