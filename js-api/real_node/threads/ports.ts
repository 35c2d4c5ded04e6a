// The native half of Node.js's MessagePort, on our ports. Node.js adds the events to this class, as to its own.
import { embedding } from "../../embedding/embedding.ts";
import { native, type PlatformObject } from "../../native.ts";
import { MessageKind } from "../../natives.capnp.ts";
import { binding, errorWithCode, type Internal, internal } from "../internals.ts";
import { itemsToTransfer, splitTransferList, whileSerializing } from "./objects.ts";
import { emitClose, isPort, noteDeparture, receiving, Stamp, shut, stateOf } from "./port_state.ts";
import { announce } from "./resources.ts";

declare module "../../native.ts" {
  interface Native {
    stopPort(port: PlatformObject): void;
    takeMessageNow(port: PlatformObject): [data: unknown, ports: PlatformObject[] | undefined] | undefined;
  }
}

const symbols = binding("symbols");
const { setImmediate } = internal("timers");
const AsyncContextFrame = internal("internal/async_context_frame");
const DISPATCH = Symbol.for("nodejs.internal.kHybridDispatch");
const PORTS_OF_EVENT = Symbol.for("nodejs.internal.kCurrentlyReceivingPorts");

let delivering: object | undefined;

export function MessagePort(): never {
  throw Object.assign(new TypeError("Constructor cannot be called"), { code: "ERR_CONSTRUCT_CALL_INVALID" });
}

export function newBarePort(): PlatformObject {
  return new Stamp(Reflect.construct(native.PlatformObject, [], MessagePort));
}

export function newPort(): PlatformObject {
  // A port can arrive before anything has asked for its class.
  internal("internal/worker/io");
  const port: Internal = newBarePort();
  port[symbols.oninit]();
  stateOf(port).asyncId = announce("MESSAGEPORT", port);
  return port;
}

export function post(port: object, kind: MessageKind, value: unknown, transfer: unknown): void {
  if (transfer === undefined) return void native.post(port, kind, value);
  const { buffers, ports, others } = splitTransferList(itemsToTransfer(transfer), port);
  whileSerializing({ others }, () => native.post(port, kind, value, buffers, ports));
  for (const sent of ports ?? []) noteDeparture(sent);
}

export function setReferenced(port: object, isReferenced: boolean): void {
  const state = stateOf(port);
  if (!state.isOpen || state.isReferenced === isReferenced) return;
  state.isReferenced = isReferenced;
  native.setListening(port, isReferenced);
}

export function startReceiving(port: object, start = native.startPort): void {
  if (!stateOf(port).isOpen) return;
  receiving.add(port);
  start(port);
}

Object.assign(MessagePort.prototype, {
  postMessage(this: object, ...args: unknown[]): boolean | undefined {
    if (args.length === 0) {
      throw Object.assign(new TypeError("Not enough arguments to MessagePort.postMessage"), {
        code: "ERR_MISSING_ARGS",
      });
    }
    const { isOpen } = stateOf(this);
    post(this, MessageKind.Message, args[0], args[1]);
    return isOpen || undefined;
  },
  start(this: object): void {
    startReceiving(this);
  },
  close(this: object): void {
    // As in Node.js, a listener that closes its port still gets the messages that had come.
    if (delivering === this && stateOf(this).isOpen) {
      for (const message of takeAll(this)) setImmediate(deliver, this, MessageKind.Message, ...message);
    }
    noteDeparture(this);
  },
  ref(this: object): void {
    setReferenced(this, true);
  },
  unref(this: object): void {
    setReferenced(this, false);
  },
  hasRef(this: object): boolean | undefined {
    const { isOpen, isReferenced } = stateOf(this);
    return isOpen ? isReferenced : undefined;
  },
});

function dispatch(port: Internal, kind: MessageKind, data: unknown, ports: unknown[] | undefined): void {
  const { receiver } = stateOf(port);
  if (receiver) return void (kind === MessageKind.Unreadable || receiver.onMessage(data));
  delivering = port;
  port[PORTS_OF_EVENT] = ports;
  if (kind !== MessageKind.Unreadable) port[DISPATCH](data, "message", undefined);
  else
    port[DISPATCH](errorWithCode("ERR_MESSAGE_UNREADABLE", "A message could not be read"), "messageerror", undefined);
}

export function deliver(port: Internal, kind: MessageKind, data: unknown, ports: unknown[] | undefined): void {
  const outer = AsyncContextFrame.exchange(stateOf(port).frame);
  try {
    // That way a sandbox learns whose code begins to run.
    if (embedding.currentCall() !== 0) native.runInterruptibly(() => dispatch(port, kind, data, ports));
    else dispatch(port, kind, data, ports);
  } finally {
    delivering = undefined;
    AsyncContextFrame.set(outer);
  }
}

export function deliverClose(
  port: Internal,
  reason: string,
  complaint: string,
  cpuMs: number,
  wallMs: number,
  peakBytes: number,
  isAccident: boolean,
): void {
  const { frame, receiver } = stateOf(port);
  shut(port);
  AsyncContextFrame.set(frame);
  if (receiver) receiver.onClose({ reason, complaint, cpuMs, wallMs, peakBytes, isAccident });
  else emitClose(port);
}

function* takeAll(port: object): Generator<[data: unknown, ports: PlatformObject[] | undefined]> {
  for (let message = native.takeMessageNow(port); message; message = native.takeMessageNow(port)) yield message;
}

export function drainMessagePort(port: object): void {
  if (!isPort(port)) return;
  for (const message of takeAll(port)) deliver(port, MessageKind.Message, ...message);
}
