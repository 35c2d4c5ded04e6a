// Where the event loop hands over what has arrived on a port.

import type { MessageKind } from "../natives.capnp.ts";
import { type Endpoint, isEndpoint } from "./endpoint.ts";
import { fireMessage } from "./message_event.ts";
import { firePortClose, type MessagePort } from "./message_port.ts";

export function deliver(
  port: MessagePort | Endpoint,
  kind: MessageKind,
  data: unknown,
  ports: MessagePort[] | undefined,
): void {
  if (isEndpoint(port)) port.onMessage(kind, data, ports);
  else fireMessage(port, kind, data, ports, true);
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
