// What we keep of a port, out of its script's sight.
import type { Ending } from "../../messaging/endpoint.ts";
import { native } from "../../native.ts";
import { binding, type Internal, internal } from "../internals.ts";
import { retire } from "./resources.ts";

interface State {
  isOpen: boolean;
  isReferenced: boolean;
  /** That of AsyncLocalStorage, where the port was made. */
  frame: unknown;
  asyncId: number;
  /** For a port that no script sees. */
  receiver?: Receiver;
}

export interface Receiver {
  onMessage(data: Internal): void;
  onClose(ending: Ending): void;
}

const symbols = binding("symbols");
const { setImmediate } = internal("timers");
const AsyncContextFrame = internal("internal/async_context_frame");

/** A port with listeners gets its messages, though it keeps no loop alive and nothing else refers to it. */
export const receiving = new Set<object>();

/** It returns the object that it is given, and so an heir adds its fields to that. */
class Given {
  constructor(object: object) {
    // biome-ignore lint/correctness/noConstructorReturn: see above.
    return object;
  }
}

export class Stamp extends Given {
  readonly #state: State = { isOpen: true, isReferenced: false, asyncId: 0, frame: AsyncContextFrame.current() };

  static readonly has = (object: object): boolean => #state in object;
  static readonly stateOf = (port: Internal): State => port.#state;
}

export const { has: isPort, stateOf } = Stamp;

export function shut(port: Internal): void {
  stateOf(port).isOpen = false;
  receiving.delete(port);
  native.closePort(port);
}

export function emitClose(port: Internal): void {
  retire(stateOf(port).asyncId);
  port[symbols.handle_onclose]();
}

/** It has been closed here, or sent away. */
export function noteDeparture(port: Internal): void {
  if (!stateOf(port).isOpen) return;
  shut(port);
  if (!stateOf(port).receiver) setImmediate(emitClose, port);
}
