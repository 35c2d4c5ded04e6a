// To Node.js the standard streams are files. This adds what it would do for a pipe or a terminal.
import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { job } from "../global/job.ts";
import { native } from "../native.ts";
import { columnsOf, makeTerminal } from "../process/terminal.ts";
import { type Internal, internal, process } from "./internals.ts";

declare module "../native.ts" {
  interface Native {
    /** Whether a read of the input that waits keeps the loop alive. */
    holdInput(holds: boolean): void;
  }
}

/** `prepare` gets the stream when a script first asks for it. */
function onFirstUse(name: string, prepare: (stream: Internal) => void): void {
  const { get } = Object.getOwnPropertyDescriptor(process, name) as { get: () => Internal };
  let isPrepared = false;
  Object.defineProperty(process, name, {
    get() {
      const stream = get();
      if (!isPrepared) prepare(stream);
      isPrepared = true;
      return stream;
    },
  });
}

function describeOutput(stream: Internal, which: Stream): void {
  const isWanted = () => (which === Stream.Out ? job.colorOut : job.colorErr);
  const colors = () => internal("internal/tty");
  Object.defineProperty(stream, "isTTY", {
    get: () => isWanted() || columnsOf(which) > 0 || undefined,
    set: (value) => Object.defineProperty(stream, "isTTY", { value, writable: true }),
    configurable: true,
  });
  // A script has no variable that says what the terminal can do.
  stream.getColorDepth = (env?: object) => (env ? colors().getColorDepth(env) : isWanted() ? 4 : 1);
  stream.hasColors = (count: unknown = 16) => (typeof count === "number" ? count : 16) <= 2 ** stream.getColorDepth();
  makeTerminal(stream, which);
}

// Node.js leaves it out of a snapshot, and expects an inspector to put it back.
internal("console").Console = internal("internal/console/constructor").Console;

onFirstUse("stdout", (stream) => describeOutput(stream, Stream.Out));
onFirstUse("stderr", (stream) => describeOutput(stream, Stream.Err));

onFirstUse("stdin", (stream) => {
  let isReferenced = true;
  const update = () => {
    const isStopped = stream.destroyed || (stream.isPaused() && stream.listenerCount("readable") === 0);
    native.holdInput(isReferenced && !isStopped);
    return stream;
  };
  for (const name of ["pause", "resume", "destroy", "on", "ref", "unref"]) {
    const method = stream[name];
    stream[name] = (...args: unknown[]) => {
      if (name.endsWith("ref")) isReferenced = name === "ref";
      method?.apply(stream, args);
      return update();
    };
  }
});
