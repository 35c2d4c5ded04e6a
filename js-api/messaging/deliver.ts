// Where the event loop hands over what has arrived on a port.
import type { Kind } from "../native.ts";
import type { Endpoint } from "./endpoint.ts";
import { fireMessage } from "./message_event.ts";
import { firePortClose, isPort, type MessagePort } from "./message_port.ts";

export function deliver(
  port: MessagePort | Endpoint,
  kind: Kind,
  data: unknown,
  ports: MessagePort[] | undefined,
): void {
  if (isPort(port)) fireMessage(port, kind, data, ports, true);
  else port.onMessage(kind, data, ports);
}

export function deliverClose(
  port: MessagePort | Endpoint,
  reason: string,
  complaint: string,
  cpuMs: number,
  wallMs: number,
  peakBytes: number,
): void {
  if (isPort(port)) firePortClose(port);
  else port.onClose?.({ reason, complaint, cpuMs, wallMs, peakBytes });
}
