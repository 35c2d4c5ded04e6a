// Transfers platform objects other than ports. Such an object stays where it is, and talks over new
// channels to the one that stands for it on the other side. So all that moves is ports.
import { isPort, MessageChannel, type MessagePort } from "../messaging/message_port.ts";
import { isObject } from "../webidl.ts";

export interface Transferable<T> {
  type: abstract new (...args: never[]) => T;
  channels: number;
  /** Why it cannot be transferred now, along with the rest of its list. */
  obstacle(object: T, list: readonly object[]): string | undefined;
  /** Called once the message is on its way. */
  send(object: T, ...ports: MessagePort[]): void;
  receive(...ports: MessagePort[]): T;
}

/** An object in a transfer list. */
export class Departure {
  readonly #channels: MessageChannel[];
  readonly #object: object;
  readonly #steps: Transferable<object>;

  constructor(object: object, steps: Transferable<object>) {
    this.#object = object;
    this.#steps = steps;
    this.#channels = Array.from({ length: steps.channels }, () => new MessageChannel());
  }

  /** They go with the message. */
  get farPorts(): MessagePort[] {
    return this.#channels.map(({ port2 }) => port2);
  }

  complete(): void {
    this.#steps.send(this.#object, ...this.#channels.map(({ port1 }) => port1));
  }
}

export type Departures = ReadonlyMap<object, Departure>;

/** Those of the message that is being serialized. */
let current: Departures | undefined;

export function departureOf(object: object): Departure | undefined {
  return current?.get(object);
}

/** Calls `serialize`. The objects are left as they were if that throws. */
export function depart<Args extends unknown[], T>(
  departures: Departures,
  serialize: (...args: Args) => T,
  ...args: Args
): T {
  const outer = current;
  current = departures;
  try {
    const result = serialize(...args);
    for (const departure of departures.values()) departure.complete();
    return result;
  } finally {
    current = outer;
  }
}

export function arrive<T>(steps: Transferable<T>, ports: unknown[]): T {
  const own = ports.filter((port) => isObject(port) && isPort(port));
  if (own.length !== steps.channels) throw new TypeError("A transferred object lacks its ports");
  return steps.receive(...own);
}
