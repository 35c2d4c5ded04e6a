// `worker_threads` is Node.js's own JavaScript. This puts our processes and ports in the place of its native half.
import { native } from "../../native.ts";
import { afterLoading, aroundLoading, binding, errorWithCode, type Internal, internal, replace } from "../internals.ts";
import { refusal } from "../refusals.ts";
import { Member } from "./broadcasts.ts";
import { structuredClone } from "./objects.ts";
import { extendWorker, WorkerHandle } from "./owner_side.ts";
import { isPort, stateOf } from "./port_state.ts";
import { drainMessagePort, MessagePort, newPort, startReceiving } from "./ports.ts";
import { loadWithSharedMemory } from "./shared_memory.ts";
import { controlOfWorker } from "./worker_side.ts";

function MessageChannel(this: Internal): void {
  if (!new.target) {
    throw Object.assign(new TypeError("Cannot call constructor without `new`"), {
      code: "ERR_CONSTRUCT_CALL_REQUIRED",
    });
  }
  this.port1 = newPort();
  this.port2 = newPort();
  native.openChannel(this.port1, this.port2);
}

function receiveMessageOnPort(port: unknown): unknown {
  if (!(port instanceof Member) && (typeof port !== "object" || port === null || !isPort(port))) {
    throw Object.assign(new TypeError('The "port" argument must be a MessagePort instance'), {
      code: "ERR_INVALID_ARG_TYPE",
    });
  }
  const message = port instanceof Member ? port.takeNow() : native.takeMessageNow(port);
  return message ? message[0] : binding("symbols").no_message_symbol;
}

function moveMessagePortToContext(port: unknown): never {
  if (typeof port === "object" && port !== null && isPort(port) && !stateOf(port).isOpen) {
    throw errorWithCode("ERR_CLOSED_MESSAGE_PORT", "Cannot send data on closed MessagePort");
  }
  return refusal("moveMessagePortToContext()", "its ports belong to the process")();
}

function redefine(object: object, properties: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(properties)) Object.defineProperty(object, name, { value });
}

redefine(binding("messaging"), {
  MessagePort,
  MessageChannel,
  broadcastChannel: (name: string) => new Member(name),
  drainMessagePort,
  receiveMessageOnPort,
  stopMessagePort: native.stopPort,
  moveMessagePortToContext,
});
redefine(binding("worker"), { Worker: WorkerHandle, getEnvMessagePort: () => controlOfWorker });

afterLoading("internal/worker/io", () => {
  const { kNewListener } = internal("internal/event_target");
  // Waiting for a port's end costs a call, so only one with a listener does.
  replace(
    MessagePort.prototype,
    kNewListener,
    (note) =>
      function (size, type, ...rest) {
        if (type === "close") startReceiving(this, native.watchPort);
        return note.call(this, size, type, ...rest);
      },
  );
});

aroundLoading("internal/worker", (load) => {
  // A worker loads that module anew, and its own workers must reach the new one.
  const routing = () => internal("internal/worker/messaging");
  const exports = routing();
  const originals = { ...exports };
  for (const name of ["createMainThreadPort", "destroyMainThreadPort"])
    exports[name] = (id: number) => routing()[name](id);
  extendWorker(load());
  Object.assign(exports, originals);
});

for (const id of ["internal/worker/messaging", "internal/modules/esm/hooks", "internal/modules/esm/worker"]) {
  aroundLoading(id, (_load, module) => loadWithSharedMemory(module));
}

const webidl = () => internal("internal/webidl");
const transferables = internal("internal/worker/js_transferable");
const checkArguments = transferables.structuredClone;

replace(transferables, "structuredClone", () => (...args) => {
  if (args.length === 0) return checkArguments();
  const prefix = "Failed to execute 'structuredClone'";
  const options =
    args[1] === undefined
      ? undefined
      : webidl().converters.StructuredSerializeOptions(args[1], { prefix, context: "Options" });
  return structuredClone(args[0], options);
});
Object.assign(globalThis, { structuredClone: transferables.structuredClone });
