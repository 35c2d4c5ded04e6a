// The JSON that ../timeline.cc writes. Its times are in microseconds.
import type { PhaseName } from "../../../../ipc/debugging/trace.capnp.ts";

export type Phase = PhaseName;
export type Lengths = Partial<Record<Phase, number>>;

export interface LeftOut {
  callbacks: number;
  writes: number;
  others: number;
}

/** Each kind of event has some of these. */
export interface Args {
  name: string;
  count: number;

  file: string;
  id: number;
  text?: string;
  stream: "stdout" | "stderr";

  place: string;
  function: string;
  isRuntime?: true;
  unfinished?: true;
  waiting?: Lengths;
  leftOut?: LeftOut;

  phase: Phase;
  waitedUs?: number;
  queuedBy?: string;
  clearedBy?: string;
  cause?: "runtime" | "promise" | "repeat";
  delayMs?: number;
  repeats?: true;
  sender?: number;

  tasks: number;
  busyUs: number;
  soFarUs: number;

  reason: string;
  error: string;
  stack: string;
  cpuUs: number;
  peakBytes: number;
  longestTaskUs: number;
  worstDelayUs: number;
}

export interface TraceEvent {
  ph: "M" | "X" | "i" | "s" | "f";
  cat: Phase | "leftOut" | "output" | "post" | "cleared" | "waiting" | "stop";
  name: string;
  pid: number;
  tid: number;
  ts: number;
  dur: number;
  id: number;
  args: Args;
}
