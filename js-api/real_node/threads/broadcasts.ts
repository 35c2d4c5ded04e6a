// The native half of Node.js's BroadcastChannel. A context may have one port for each name, so its channels share that.
import { native } from "../../native.ts";
import { MessageKind } from "../../natives.capnp.ts";
import { type Internal, internal } from "../internals.ts";
import { structuredClone } from "./objects.ts";
import { noteDeparture, stateOf } from "./port_state.ts";
import { newBarePort, post, setReferenced, startReceiving } from "./ports.ts";

const { setImmediate } = internal("timers");
const AsyncContextFrame = internal("internal/async_context_frame");

const topics = new Map<string, Topic>();
let referencedTopics = 0;

/** It tells which channels were open when a message was posted. */
const machineTime = () => Number(native.monotonicNanoseconds());

class Topic {
  readonly port = newBarePort();
  readonly members = new Set<Member>();
  readonly #holders = new Set<Member>();
  #isDue = false;

  constructor(readonly name: string) {
    // As JSON, because UTF-8 has no way to tell lone surrogates apart.
    native.openBroadcast(this.port, JSON.stringify(name));
    const onMessage = (message: unknown) => {
      for (const member of this.hand(message)) member.deliver();
    };
    stateOf(this.port).receiver = { onMessage, onClose() {} };
    startReceiving(this.port);
    topics.set(name, this);
  }

  /** Queues it for those that may hear it, and returns them. */
  hand(message: unknown, sender?: Member): Member[] {
    const [postedAt, data] = Array.isArray(message) ? message : [];
    const hearers = [...this.members].filter((member) => member !== sender && member.openedAt <= postedAt);
    for (const [i, member] of hearers.entries()) member.queue.push(i === 0 ? data : structuredClone(data));
    return hearers;
  }

  /** In Node.js's order: all that the oldest channel has, and then the next. Each message is a task. */
  deliverSoon(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      for (const member of this.members) for (const _ of member.queue) setImmediate(() => member.deliver());
    });
  }

  hold(member: Member, holds: boolean): void {
    const wasHeld = this.#holders.size > 0;
    this.#holders[holds ? "add" : "delete"](member);
    if (wasHeld === this.#holders.size > 0) return;
    setReferenced(this.port, holds);
    referencedTopics += holds ? 1 : -1;
    if (referencedTopics === Number(holds)) native.listenForBroadcasts(holds);
  }
}

/** As much of a MessagePort as a BroadcastChannel asks of its own. */
export class Member {
  readonly openedAt = machineTime();
  readonly queue: unknown[] = [];
  readonly #topic: Topic;
  readonly #frame = AsyncContextFrame.current();
  #onMessage: ((data: unknown) => void) | undefined;

  constructor(name: string) {
    this.#topic = topics.get(name) ?? new Topic(name);
    this.#topic.members.add(this);
    this.ref();
  }

  on(type: string, listener: (data: Internal) => void): void {
    if (type === "message") this.#onMessage = listener;
  }

  off(): void {
    this.#onMessage = undefined;
  }

  deliver(): void {
    if (this.queue.length === 0) return;
    const outer = AsyncContextFrame.exchange(this.#frame);
    this.#onMessage?.(this.queue.shift());
    AsyncContextFrame.set(outer);
  }

  #handLater(message: unknown, sender?: Member): void {
    if (this.#topic.hand(message, sender).length > 0) this.#topic.deliverSoon();
  }

  postMessage(value: unknown): true {
    // Cloned first if others here may hear it, so that getters run once.
    const data = this.#topic.members.size > 1 ? structuredClone(value) : value;
    const message = [machineTime(), data];
    post(this.#topic.port, MessageKind.Message, message, undefined);
    this.#handLater(message, this);
    return true;
  }

  /** In the form of `native.takeMessageNow`. */
  takeNow(): [unknown] | undefined {
    while (this.queue.length === 0) {
      const message = native.takeMessageNow(this.#topic.port);
      if (!message) return undefined;
      this.#handLater(message[0]);
    }
    return [this.queue.shift()];
  }

  ref(): void {
    this.#topic.hold(this, true);
  }

  unref(): void {
    this.#topic.hold(this, false);
  }

  close(): void {
    const { members, name, port } = this.#topic;
    this.unref();
    members.delete(this);
    if (members.size > 0) return;
    topics.delete(name);
    noteDeparture(port);
  }
}
