// A worker's end of the channel to its `Worker` object.
import { hasListeners, observeListeners } from "../events/event_target.ts";
import { native } from "../native.ts";
import type { MessageKind } from "../natives.capnp.ts";
import { requireArguments } from "../webidl.ts";
import { Endpoint } from "./endpoint.ts";
import { fireMessage } from "./message_event.ts";
import { postMessageOn } from "./post_message.ts";

/** A script that the supervisor has not read: one that is not a file, or a shared worker's. */
export interface InlineScript {
  url: string;
  /** Empty for a file. */
  source: string;
  shared?: { isModule: boolean };
}

let awaitedEvent = "message";
let onMessage: Endpoint["onMessage"] = (kind, data, ports, time) =>
  fireMessage(globalThis, kind, data, ports, true, time);
const owner = new Endpoint((kind, data, ports, time) => onMessage(kind, data, ports, time));

/** For a shared worker, whose messages become other events. */
export function hearOwnerAs(type: string, handler: Endpoint["onMessage"]): void {
  awaitedEvent = type;
  onMessage = handler;
}

/** Messages wait for the first listener. */
function onListenersChanged(target: object, type: string): void {
  if (type !== awaitedEvent) return;
  native.startPort(owner);
  native.setListening(owner, hasListeners(target, type));
}

export function connectToOwner(): void {
  native.openOwnerPort(owner);
  observeListeners(globalThis, onListenersChanged);
}

/** For a rehearsal. */
export function connectToStandIn(standIn: Endpoint): void {
  native.openChannel(owner, standIn);
  native.startPort(standIn);
  observeListeners(globalThis, onListenersChanged);
}

export function disconnectFromStandIn(standIn: Endpoint): void {
  native.closePort(standIn);
  native.closePort(owner);
}

export function receiveScript(): InlineScript | undefined {
  return native.takeFirstMessage(owner) as InlineScript | undefined;
}

export function postToOwner(kind: MessageKind, value: unknown): void {
  native.post(owner, kind, value);
}

export function postMessage(message: unknown, transfer: unknown = undefined): void {
  requireArguments(arguments.length, 1, "postMessage");
  postMessageOn(owner, message, transfer);
}
