// https://html.spec.whatwg.org/multipage/web-messaging.html#broadcasting-to-other-browsing-contexts
import { DOMException } from "../errors/dom_exception.ts";
import { defineEventHandlers, EventTarget, hasListeners, observeListeners } from "../events/event_target.ts";
import { Kind, native } from "../native.ts";
import { setImmediate } from "../timers/timers.ts";
import { tracedAsMessage, tracing } from "../trace/trace.ts";
import { defineInterface, requireArguments, toDomString } from "../webidl.ts";
import { Endpoint } from "./endpoint.ts";
import { fireMessage } from "./message_event.ts";

const topics = new Map<string, Topic>();

/** The time is the machine's, and tells which channels were open when it was posted. */
type Broadcast = [postedAt: bigint, value: unknown];

/** This context's open channels of one name. They share one port, so that they hear in the order of their making. */
class Topic {
  /** Each with the time at which it opened. */
  readonly channels = new Map<BroadcastChannel, bigint>();
  readonly #listening = new Set<BroadcastChannel>();
  readonly #port = new Endpoint((kind, data) => this.#receive(kind, data));

  constructor(readonly name: string) {
    // As JSON, because UTF-8 has no way to tell lone surrogates apart.
    native.openBroadcast(this.#port, JSON.stringify(name));
    native.startPort(this.#port);
    topics.set(name, this);
  }

  post(sender: BroadcastChannel, value: unknown): void {
    // Cloned first if others here will hear it, so that getters run once.
    const copy = this.channels.size > 1 ? native.clone(value) : value;
    native.post(this.#port, Kind.Message, [native.monotonicNanoseconds(), copy] satisfies Broadcast);
    for (const channel of this.channels.keys()) {
      if (channel === sender) continue;
      const deliver = () => this.#deliver([channel], Kind.Message, native.clone(copy));
      setImmediate(tracing ? tracedAsMessage(deliver) : deliver);
    }
  }

  #receive(kind: Kind, data: unknown): void {
    const [postedAt, value] = Array.isArray(data) ? (data as Broadcast) : [];
    const channels: BroadcastChannel[] = [];
    for (const [channel, openedAt] of this.channels) {
      if (typeof postedAt !== "bigint" || openedAt <= postedAt) channels.push(channel);
    }
    this.#deliver(channels, kind, value);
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
    this.#topic.channels.set(this, native.monotonicNanoseconds());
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
