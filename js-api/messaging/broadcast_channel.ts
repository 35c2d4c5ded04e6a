// https://html.spec.whatwg.org/multipage/web-messaging.html#broadcasting-to-other-browsing-contexts
import { DOMException } from "../errors/dom_exception.ts";
import { defineEventHandlers, EventTarget, hasListeners, observeListeners } from "../events/event_target.ts";
import { Kind, native } from "../native.ts";
import { setImmediate } from "../timers/timers.ts";
import { defineInterface, requireArguments, toDomString } from "../webidl.ts";
import { Endpoint } from "./endpoint.ts";
import { fireMessage } from "./message_event.ts";

const topics = new Map<string, Topic>();

/** This context's open channels of one name. They share one port, so that they hear in the order of their making. */
class Topic {
  readonly channels = new Set<BroadcastChannel>();
  readonly #listening = new Set<BroadcastChannel>();
  readonly #port = new Endpoint((kind, data) => this.#deliver([...this.channels], kind, data));

  constructor(readonly name: string) {
    native.openBroadcast(this.#port, name);
    native.startPort(this.#port);
    topics.set(name, this);
  }

  post(sender: BroadcastChannel, value: unknown): void {
    if (this.channels.size === 1) {
      native.post(this.#port, Kind.Message, value);
      return;
    }
    // Cloned first, so that getters run once.
    const copy = native.clone(value);
    native.post(this.#port, Kind.Message, copy);
    for (const channel of this.channels) {
      if (channel !== sender) setImmediate(() => this.#deliver([channel], Kind.Message, native.clone(copy)));
    }
  }

  #deliver(channels: BroadcastChannel[], kind: Kind, data: unknown): void {
    for (const channel of channels) {
      // Only the last gets the original, which no listener can have changed until then.
      const isLast = channel === channels.at(-1);
      if (this.channels.has(channel)) fireMessage(channel, kind, isLast ? data : native.clone(data), undefined, isLast);
    }
  }

  update(channel: BroadcastChannel): void {
    if (this.channels.has(channel) && hasListeners(channel, "message")) this.#listening.add(channel);
    else this.#listening.delete(channel);
    native.setListening(this.#port, this.#listening.size > 0);
  }

  leave(channel: BroadcastChannel): void {
    if (!this.channels.delete(channel)) return;
    this.update(channel);
    if (this.channels.size > 0) return;
    native.closePort(this.#port);
    topics.delete(this.name);
  }
}

export class BroadcastChannel extends EventTarget {
  readonly #topic: Topic;

  constructor(name: unknown) {
    requireArguments(arguments.length, 1, "BroadcastChannel");
    super();
    const text = toDomString(name);
    this.#topic = topics.get(text) ?? new Topic(text);
    this.#topic.channels.add(this);
    observeListeners(this, (channel) => channel.#topic.update(channel));
  }

  get name(): string {
    return this.#topic.name;
  }

  postMessage(message: unknown): void {
    requireArguments(arguments.length, 1, "postMessage");
    if (!this.#topic.channels.has(this)) throw new DOMException("The BroadcastChannel is closed", "InvalidStateError");
    this.#topic.post(this, message);
  }

  close(): void {
    this.#topic.leave(this);
  }
}

defineEventHandlers(BroadcastChannel.prototype, "message", "messageerror");
defineInterface({ BroadcastChannel }, ["name"]);
