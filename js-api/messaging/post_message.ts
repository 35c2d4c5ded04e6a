// What every `postMessage` does, be it a port's, a Worker's or that of a worker's global object.
import { toTransferList } from "../clone/clone.ts";
import { depart } from "../clone/departures.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { native } from "../native.ts";
import { MessageKind } from "../natives.capnp.ts";
import { setPostMessageOn } from "./message_port.ts";

/** Does nothing more than check and detach, if the port is closed. */
export function postMessageOn(port: object, value: unknown, transfer: unknown): void {
  const { buffers, ports, departures } = toTransferList(transfer);
  if (ports?.includes(port)) throw new DOMException("A port cannot be sent through itself", "DataCloneError");
  if (departures) depart(departures, native.post, port, MessageKind.Message, value, buffers, ports);
  else native.post(port, MessageKind.Message, value, buffers, ports);
}

setPostMessageOn(postMessageOn);
