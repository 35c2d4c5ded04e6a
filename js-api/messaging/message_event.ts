// https://html.spec.whatwg.org/multipage/comms.html#the-messageevent-interface
import { Event } from "../events/event.ts";
import { dispatchTrusted } from "../events/event_target.ts";
import { MessageKind } from "../natives.capnp.ts";
import {
  type Dictionary,
  defineInterface,
  INTERNAL,
  isObject,
  requireArguments,
  toDictionary,
  toDomString,
  toSequence,
  toUsvString,
} from "../webidl.ts";
import { isPort, type MessagePort } from "./message_port.ts";

/** Fires `message`, or `messageerror` for one that could not be read. */
export let fireMessage: (
  target: object,
  kind: MessageKind,
  data: unknown,
  ports: MessagePort[] | undefined,
  endsTask: boolean,
  time?: number,
) => void;

/** Fires what a server has sent, as the last thing in its task. */
export let fireFromNetwork: (target: object, type: string, data: unknown, origin: string, lastEventId: string) => void;

interface Origin {
  origin: string;
  lastEventId: string;
  source: MessagePort | null;
}

const NO_ORIGIN: Origin = { origin: "", lastEventId: "", source: null };

function toPort(value: unknown): MessagePort {
  if (!isObject(value) || !isPort(value)) throw new TypeError("Expected a MessagePort");
  return value;
}

export class MessageEvent extends Event {
  #data: unknown = null;
  #ports: readonly MessagePort[] | undefined;
  #origin = NO_ORIGIN;

  constructor(type: unknown, init: unknown = undefined, time: number | undefined = undefined) {
    if (init !== INTERNAL) requireArguments(arguments.length, 1, "MessageEvent");
    super(type, init, time);
    if (init !== INTERNAL) this.#fill(toDictionary(init, "An event's options"));
  }

  #fill({ data = null, lastEventId = "", origin = "", ports = [], source = null }: Dictionary): void {
    this.#data = data;
    this.#ports = toSequence(ports, "The ports").map(toPort);
    this.#origin = {
      lastEventId: toDomString(lastEventId),
      origin: toUsvString(origin),
      source: source === null ? null : toPort(source),
    };
  }

  get data(): unknown {
    return this.#data;
  }

  get ports(): readonly MessagePort[] {
    this.#ports ??= [];
    return Object.freeze(this.#ports);
  }

  get origin(): string {
    return this.#origin.origin;
  }

  get lastEventId(): string {
    return this.#origin.lastEventId;
  }

  get source(): MessagePort | null {
    return this.#origin.source;
  }

  initMessageEvent(type: unknown, ...[bubbles, cancelable, data, origin, lastEventId, source, ports]: unknown[]): void {
    requireArguments(arguments.length, 1, "initMessageEvent");
    if (this.eventPhase !== 0) return;
    this.initEvent(type, bubbles, cancelable);
    this.#fill({ data, origin, lastEventId, source, ports });
  }

  static {
    fireMessage = (target, kind, data, ports, endsTask, time) => {
      const event = new MessageEvent(kind === MessageKind.Message ? "message" : "messageerror", INTERNAL, time);
      if (kind === MessageKind.Message) {
        event.#data = data;
        event.#ports = ports;
      }
      dispatchTrusted(target, event, endsTask);
    };
    fireFromNetwork = (target, type, data, origin, lastEventId) => {
      const event = new MessageEvent(type, INTERNAL);
      event.#data = data;
      event.#origin = { origin, lastEventId, source: null };
      dispatchTrusted(target, event, true);
    };
  }
}

defineInterface({ MessageEvent }, ["type", "data", "ports"]);
