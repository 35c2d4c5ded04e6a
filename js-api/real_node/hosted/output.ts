// What a sandbox prints goes to its host, with the level of the `console` method.
import { Stream } from "../../../ipc/context/vitals.capnp.ts";
import { embedding } from "../../embedding/embedding.ts";
import { native } from "../../native.ts";
import { internal, process, replace } from "../internals.ts";

const { Buffer } = internal("buffer");

let level: string | undefined;

export function forgetLevel(): void {
  level = undefined;
}

/** It keeps no state, which an interruption could leave half changed for all later calls. */
function writeTo(stream: Stream): unknown {
  return function write(chunk: string | Uint8Array, ...rest: unknown[]): boolean {
    const isText = typeof chunk === "string" && typeof rest[0] !== "string";
    native.print(stream, isText ? chunk : Buffer.from(chunk, rest[0]), level);
    forgetLevel();
    const callback = rest.at(-1);
    if (typeof callback === "function") process.nextTick(callback);
    return true;
  };
}

export function printToHost(): void {
  process.stdout.write = writeTo(Stream.Out);
  process.stderr.write = writeTo(Stream.Err);
  const console = internal("console");
  console._ignoreErrors = false;
  for (const name of ["debug", "info", "warn"]) {
    replace(console, name, (log) => (...data) => {
      level = name;
      try {
        log(...data);
      } finally {
        forgetLevel();
      }
    });
  }
  process.addUncaughtExceptionCaptureCallback((error: unknown) => {
    if (process.listenerCount("uncaughtException") > 0) return false;
    return embedding.takeUncaught(error, `Uncaught ${internal("util").inspect(error)}`, 0);
  });
}
