import type { MessageKind } from "../natives.capnp.ts";
import { PlatformObject } from "../webidl.ts";
import type { MessagePort } from "./message_port.ts";

/** How a worker ended. The reason is empty if the peer was not a worker. */
export interface Ending {
  reason: string;
  complaint: string;
  cpuMs: number;
  wallMs: number;
  peakBytes: number;
  /** It crashed, or its tab's limit stopped it. */
  isAccident: boolean;
}

const MARK = Symbol("endpoint");

/** For objects with an internal field, V8 answers `in` and `instanceof` slowly. */
export function isEndpoint(port: object): port is Endpoint {
  return (port as Endpoint)[MARK] === true;
}

/** A port that no script sees: the one behind a Worker, a worker's global object or a broadcast. */
export class Endpoint extends PlatformObject {
  readonly [MARK] = true;

  constructor(
    readonly onMessage: (kind: MessageKind, data: unknown, ports: MessagePort[] | undefined, time?: number) => void,
    readonly onClose?: (ending: Ending) => void,
  ) {
    super();
  }
}
