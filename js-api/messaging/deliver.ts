// Where the event loop hands over what has arrived on a port.

import { native } from "../native.ts";
import { MessageKind } from "../natives.capnp.ts";
import { type Endpoint, isEndpoint } from "./endpoint.ts";
import { fireMessage } from "./message_event.ts";
import { firePortClose, type MessagePort } from "./message_port.ts";

declare module "../native.ts" {
  interface Native {
    /** See batch.cc. */
    nextInBatch(port: PlatformObject): unknown;
  }
}

/** A batch has the time at which it began. What a listener throws ends it, and leaves the rest for the next. */
export function deliver(
  port: MessagePort | Endpoint,
  kind: MessageKind,
  data: unknown,
  ports: MessagePort[] | undefined,
  batchTime?: number,
): void {
  do {
    if (isEndpoint(port)) port.onMessage(kind, data, ports, batchTime);
    else fireMessage(port, kind, data, ports, true, batchTime);
    kind = MessageKind.Message;
    ports = undefined;
    data = batchTime === undefined ? port : native.nextInBatch(port);
  } while (data !== port);
}

export function deliverClose(
  port: MessagePort | Endpoint,
  reason: string,
  complaint: string,
  cpuMs: number,
  wallMs: number,
  peakBytes: number,
  isAccident: boolean,
): void {
  if (isEndpoint(port)) port.onClose?.({ reason, complaint, cpuMs, wallMs, peakBytes, isAccident });
  else firePortClose(port);
}
