// https://streams.spec.whatwg.org/#transferrable-streams
import { ReadableStream, TransformStream, WritableStream } from "web-streams-polyfill";
import { defineTransferable } from "../clone/clone.ts";
import type { MessagePort } from "../messaging/message_port.ts";

type Signal = [type: "chunk" | "pull" | "close" | "error", value?: unknown];

function send(port: MessagePort, ...signal: Signal): void {
  port.postMessage(signal);
}

/** Tells the other side, if need be with why the reason could not be cloned, which is then thrown. */
function fail(port: MessagePort, reason: unknown): void {
  try {
    send(port, "error", reason);
  } catch (error) {
    send(port, "error", error);
    throw error;
  } finally {
    port.close();
  }
}

/** The other side may also vanish, which in a browser leaves a stream waiting for ever. */
function listen(port: MessagePort, onSignal: (...signal: Signal) => void): void {
  const onLost = () => onSignal("error", new TypeError("The other side of a transferred stream has ended"));
  port.addEventListener("message", ({ data }: { data: Signal }) => onSignal(...data));
  port.addEventListener("messageerror", onLost);
  port.addEventListener("close", onLost);
  port.start();
}

/** https://streams.spec.whatwg.org/#abstract-opdef-setupcrossrealmtransformreadable */
function readableOn(port: MessagePort): ReadableStream {
  return new ReadableStream(
    {
      start(controller) {
        listen(port, (type, value) => {
          if (type === "chunk") return controller.enqueue(value);
          port.close();
          if (type === "close") controller.close();
          else controller.error(value);
        });
      },
      pull: () => send(port, "pull"),
      cancel: (reason) => fail(port, reason),
    },
    { highWaterMark: 0 },
  );
}

/** https://streams.spec.whatwg.org/#abstract-opdef-setupcrossrealmtransformwritable */
function writableOn(port: MessagePort): WritableStream {
  let demand = Promise.withResolvers<void>();
  return new WritableStream({
    start(controller) {
      listen(port, (type, value) => {
        demand.resolve();
        if (type === "pull") return;
        port.close();
        controller.error(value);
      });
    },
    async write(chunk) {
      await demand.promise;
      demand = Promise.withResolvers();
      try {
        send(port, "chunk", chunk);
      } catch (error) {
        fail(port, error);
        throw error;
      }
    },
    close() {
      send(port, "close");
      port.close();
    },
    abort: (reason) => fail(port, reason),
  });
}

// The streams pass their errors on themselves. Closing is for a pipe that could not even start.
function sendReadable(stream: ReadableStream, port: MessagePort): void {
  stream.pipeTo(writableOn(port)).catch(() => port.close());
}

function sendWritable(stream: WritableStream, port: MessagePort): void {
  readableOn(port)
    .pipeTo(stream)
    .catch(() => port.close());
}

const ifLocked = ({ locked }: { locked: boolean }) => (locked ? "it is locked" : undefined);

defineTransferable("ReadableStream", {
  type: ReadableStream,
  channels: 1,
  obstacle: ifLocked,
  send: sendReadable,
  receive: readableOn,
});
defineTransferable("WritableStream", {
  type: WritableStream,
  channels: 1,
  obstacle: ifLocked,
  send: sendWritable,
  receive: writableOn,
});
defineTransferable<TransformStream>("TransformStream", {
  type: TransformStream,
  channels: 2,
  obstacle({ readable, writable }, list) {
    if (list.includes(readable) || list.includes(writable)) return "one of its sides is in the list as well";
    return ifLocked(readable) ?? ifLocked(writable);
  },
  send({ readable, writable }, output, input) {
    sendReadable(readable, output);
    sendWritable(writable, input);
  },
  // These are the package's fields for the two sides.
  receive: (output, input) =>
    Object.assign(new TransformStream(), { _readable: readableOn(output), _writable: writableOn(input) }),
});
