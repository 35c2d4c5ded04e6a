// https://html.spec.whatwg.org/multipage/web-messaging.html#channel-messaging
import { Event } from "../events/event.ts";
import {
  defineEventHandlers,
  dispatchTrusted,
  EventTarget,
  hasListeners,
  observeListeners,
} from "../events/event_target.ts";
import { native } from "../native.ts";
import { defineInterface, INTERNAL, PlatformObject, requireArguments, requireInternal } from "../webidl.ts";

type PostMessageOn = (port: object, value: unknown, transfer: unknown) => void;

export let isPort: (value: object) => value is MessagePort;
export let firePortClose: (port: MessagePort) => void;

/** From post_message.ts, which stands above this file: cloning has to know ports, and to make them. */
let postMessageOn: PostMessageOn;

export function setPostMessageOn(post: PostMessageOn): void {
  postMessageOn = post;
}

export class MessagePort extends EventTarget {
  #peerIsGone = false;

  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
    observeListeners(this, MessagePort.#onListenersChanged);
  }

  static #onListenersChanged(port: MessagePort, type: string, isHandler: boolean): void {
    if (type === "message" && isHandler) native.startPort(port);
    if (type === "close") native.watchPort(port);
    native.setListening(port, !port.#peerIsGone && (hasListeners(port, "message") || hasListeners(port, "close")));
  }

  /** Throws, as a private method does, unless `this` is a port. */
  #self(): MessagePort {
    return this;
  }

  postMessage(message: unknown, transfer: unknown = undefined): void {
    requireArguments(arguments.length, 1, "postMessage");
    postMessageOn(this.#self(), message, transfer);
  }

  start(): void {
    native.startPort(this.#self());
  }

  close(): void {
    native.closePort(this.#self());
  }

  static {
    isPort = (value) => #peerIsGone in value;
    firePortClose = (port) => {
      port.#peerIsGone = true;
      dispatchTrusted(port, new Event("close"), true);
    };
  }
}

export class MessageChannel extends PlatformObject {
  readonly #port1 = new MessagePort(INTERNAL);
  readonly #port2 = new MessagePort(INTERNAL);

  constructor() {
    super();
    native.openChannel(this.#port1, this.#port2);
  }

  get port1(): MessagePort {
    return this.#port1;
  }

  get port2(): MessagePort {
    return this.#port2;
  }
}

defineEventHandlers(MessagePort.prototype, "message", "messageerror", "close");
defineInterface({ MessagePort });
defineInterface({ MessageChannel }, ["port1", "port2"]);
