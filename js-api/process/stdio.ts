// `process.stdout` and `process.stderr`. Most scripts only call `write`, so the rest of a Writable comes on first use.

import { Stream } from "../../ipc/context/vitals.capnp.ts";
import { job } from "../global/job.ts";
import { lazyPrototype, loadBundle } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { nextTick } from "../timers/timers.ts";
import { columnsOf } from "./terminal.ts";

type Buffers = typeof import("../node/node_buffer.bundle.ts");

export const EMITTER_METHODS = `addListener emit eventNames getMaxListeners listenerCount listeners off on once
  prependListener prependOnceListener rawListeners removeAllListeners removeListener setMaxListeners`.split(/\s+/);

const WRITABLE_METHODS = ["cork", "destroy", "end", "pipe", "setDefaultEncoding", "uncork"];
const prototype = lazyPrototype("node_stream", [...EMITTER_METHODS, ...WRITABLE_METHODS]);
Object.assign(prototype, { writable: true });

function standardStream(stream: Stream) {
  return {
    __proto__: prototype,
    fd: stream,
    get isTTY(): boolean | undefined {
      return (stream === Stream.Out ? job.colorOut : job.colorErr) || columnsOf(stream) > 0 || undefined;
    },
    write(chunk: unknown, encoding?: unknown, callback: unknown = encoding): boolean {
      if (typeof chunk !== "string" && !native.isTypedArray(chunk)) {
        throw Object.assign(new TypeError("write takes a string or a Uint8Array"), { code: "ERR_INVALID_ARG_TYPE" });
      }
      const isEncoded = typeof chunk === "string" && typeof encoding === "string" && encoding !== "utf8";
      native.print(stream, isEncoded ? loadBundle<Buffers>("node_buffer").Buffer.from(chunk, encoding) : chunk);
      if (typeof callback === "function") nextTick(callback);
      return true;
    },
  };
}

export const standardStreams = [standardStream(Stream.Out), standardStream(Stream.Err)] as const;

/** Each with its `write` as it was before a script could wrap it. */
export const standardWrites = standardStreams.map((stream) => [stream, stream.write] as const);
