// The channel between a Worker object and its process. Node.js sends the script, errors and standard streams on it.
import type { Ending } from "../../messaging/endpoint.ts";
import { MessageKind } from "../../natives.capnp.ts";
import type { Internal } from "../internals.ts";
import { stateOf } from "./port_state.ts";
import { newBarePort, post, setReferenced, startReceiving } from "./ports.ts";

/** What we add to Node.js's first message. */
export interface Settings {
  threadId: number;
  /** The last that the tab has given out. */
  threadIds: Int32Array;
  name: string;
  cwd: string;
  /** Without it, the worker has the variables that it was granted. */
  env: Record<string, string> | undefined;
  execArgv: string[];
  /** Those, after any in the NODE_OPTIONS of its own `env`. */
  options: string[];
  resourceLimits: object;
  /** Otherwise the worker prints by itself, so that nothing is lost if it is stopped. */
  piped: Record<string, boolean>;
}

/** Sent by a worker before it exits with another code than zero. */
export const EXIT = "exit";

/** As much of a MessagePort as Node.js asks of its own. */
export class Control {
  readonly port = newBarePort();
  #onMessage: (message: Internal) => void = () => {};
  readonly #holders = new Set<unknown>();

  constructor(onClose: (ending: Ending) => void) {
    stateOf(this.port).receiver = { onMessage: (message) => this.#onMessage(message), onClose };
  }

  on(_type: "message", listener: (message: Internal) => void): void {
    this.#onMessage = listener;
  }

  start(): void {
    startReceiving(this.port);
  }

  postMessage(message: Internal, transfer?: unknown): void {
    post(this.port, MessageKind.Message, message, transfer);
  }

  /** It keeps the loop alive while any holder wants that. */
  hold(holder: unknown, holds: boolean): void {
    this.#holders[holds ? "add" : "delete"](holder);
    setReferenced(this.port, this.#holders.size > 0);
  }

  ref(): void {
    this.hold(this, true);
  }

  unref(): void {
    this.hold(this, false);
  }
}

/** What the threads of a tab share. */
export const thread = {
  /** Made when the first worker is. */
  ids: undefined as Int32Array | undefined,
};
