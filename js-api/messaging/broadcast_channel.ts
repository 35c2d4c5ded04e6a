// https://html.spec.whatwg.org/multipage/web-messaging.html#broadcasting-to-other-browsing-contexts
import { DOMException } from "../errors/dom_exception.ts";
import { defineEventHandlers, EventTarget, hasListeners, observeListeners } from "../events/event_target.ts";
import { native } from "../native.ts";
import { MessageKind } from "../natives.capnp.ts";
import { setImmediate } from "../timers/timers.ts";
import { tracedAsMessage, tracing } from "../trace/trace.ts";
import { defineInterface, requireArguments, toDomString } from "../webidl.ts";
import { Endpoint } from "./endpoint.ts";
import { fireMessage } from "./message_event.ts";

declare module "../native.ts" {
  interface Native {
    listenForBroadcasts(listens: boolean): void;
  }
}

/** The time is the machine's, and tells which channels were open when it was posted. */
type Broadcast = [postedAt: number, value: unknown];

/** A channel as its topic knows it. It holds the channel only while that has a listener. */
interface Member {
  readonly topic: Topic;
  /** Counts up in the order of opening. */
  readonly number: number;
  readonly openedAt: number;
  isOpen: boolean;
  listener: BroadcastChannel | undefined;
}

/** A broadcast on its way through the members of one topic. */
interface Round {
  readonly topic: Topic;
  readonly postedAt: number;
  readonly sender: Member | undefined;
  /** The number of the last member that has had it. */
  reached: number;
  readonly kind: MessageKind;
  readonly data: unknown;
  /** For one that was posted in this context, while that is traced. */
  readonly traceDelivery?: (() => void) | undefined;
  /** The next one that was posted in this context. */
  next?: Round;
}

const topics = new Map<string, Topic>();
let lastNumber = 0;
let listeningTopics = 0;
/** Closes the channels that can neither hear nor speak any more. */
let collected: FinalizationRegistry<Member> | undefined;

/** The rounds that were posted in this context, as a list, and the tasks that are queued for them. */
const local: { first?: Round | undefined; last?: Round; tasks: number } = { tasks: 0 };

const machineTime = () => Number(native.monotonicNanoseconds());

function queueLocalTask(): void {
  local.tasks++;
  setImmediate(deliverLocally);
}

/** One delivery for each task. Listeners come and go meanwhile, so a task is not for any certain one. */
function deliverLocally(): void {
  local.tasks--;
  while (local.first && !local.first.topic.deliverNext(local.first)) local.first = local.first.next;
  if (local.first && local.tasks === 0) queueLocalTask();
}

/** This context's open channels of one name. They share one port, so that they hear in the order of their making. */
class Topic {
  #openCount = 0;
  #newest = 0;
  /** By number. Channels without a listener cost a broadcast nothing. */
  readonly #listening: Member[] = [];
  readonly #messageListeners = new Set<Member>();
  readonly #port = new Endpoint((kind, data) => this.#receive(kind, data));

  constructor(readonly name: string) {
    // As JSON, because UTF-8 has no way to tell lone surrogates apart.
    native.openBroadcast(this.#port, JSON.stringify(name));
    native.startPort(this.#port);
    topics.set(name, this);
  }

  join(): Member {
    this.#openCount++;
    this.#newest = ++lastNumber;
    const openedAt = machineTime();
    return { topic: this, number: lastNumber, openedAt, isOpen: true, listener: undefined };
  }

  post(sender: Member, value: unknown): void {
    // Cloned first if others here may hear it, so that getters run once.
    const isAlone = this.#openCount === 1;
    const data = isAlone ? value : native.clone(value);
    const postedAt = machineTime();
    native.post(this.#port, MessageKind.Message, [postedAt, data] satisfies Broadcast);
    if (isAlone) return;
    const traceDelivery = tracing ? tracedAsMessage() : undefined;
    const round: Round = { topic: this, postedAt, sender, reached: 0, kind: MessageKind.Message, data, traceDelivery };
    if (local.first && local.last) local.last.next = round;
    local.first ??= round;
    local.last = round;
    const hearers = this.#listening.length - (sender.listener ? 1 : 0);
    for (let left = Math.max(hearers, 1); left > 0; left--) queueLocalTask();
  }

  #receive(kind: MessageKind, message: unknown): void {
    const { 0: time, 1: data } = Array.isArray(message) ? (message as Broadcast) : [];
    const postedAt = typeof time === "number" ? time : machineTime();
    const round: Round = { topic: this, postedAt, sender: undefined, reached: 0, kind, data };
    while (this.deliverNext(round));
  }

  /** The place of the first listening member whose number is higher. */
  #placeAfter(number: number): number {
    let low = 0;
    let high = this.#listening.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#listening[middle] as Member).number > number) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** False if nobody is left to hear it. */
  deliverNext(round: Round): boolean {
    const place = this.#placeAfter(round.reached);
    const member = this.#listening[this.#listening[place] === round.sender ? place + 1 : place];
    if (!member?.listener || member.openedAt > round.postedAt) return false;
    round.reached = member.number;
    round.traceDelivery?.();
    // Only the last gets the original, which no listener can have changed until then.
    const isLast = member.number === this.#newest;
    const data = isLast ? round.data : native.clone(round.data);
    fireMessage(member.listener, round.kind, data, undefined, isLast && !round.sender);
    return true;
  }

  /** `channel` is left out once it is closed. */
  update(member: Member, channel?: BroadcastChannel): void {
    const wasListening = this.#messageListeners.size > 0;
    const hearsMessages = channel !== undefined && hasListeners(channel, "message");
    const listener = hearsMessages || (channel && hasListeners(channel, "messageerror")) ? channel : undefined;
    if (listener && !member.listener) this.#listening.splice(this.#placeAfter(member.number), 0, member);
    if (!listener && member.listener) this.#listening.splice(this.#placeAfter(member.number) - 1, 1);
    member.listener = listener;
    if (hearsMessages) this.#messageListeners.add(member);
    else this.#messageListeners.delete(member);

    const isListening = this.#messageListeners.size > 0;
    if (isListening === wasListening) return;
    native.setListening(this.#port, isListening);
    listeningTopics += isListening ? 1 : -1;
    if (listeningTopics === (isListening ? 1 : 0)) native.listenForBroadcasts(isListening);
  }

  leave(member: Member): void {
    if (!member.isOpen) return;
    member.isOpen = false;
    this.update(member);
    if (--this.#openCount > 0) return;
    native.closePort(this.#port);
    topics.delete(this.name);
  }
}

export class BroadcastChannel extends EventTarget {
  readonly #member: Member;

  constructor(name: unknown) {
    requireArguments(arguments.length, 1, "BroadcastChannel");
    super();
    const text = toDomString(name);
    this.#member = (topics.get(text) ?? new Topic(text)).join();
    collected ??= new FinalizationRegistry((member) => member.topic.leave(member));
    collected.register(this, this.#member);
    observeListeners(this, BroadcastChannel.#onListenersChanged);
  }

  static #onListenersChanged(channel: BroadcastChannel): void {
    if (channel.#member.isOpen) channel.#member.topic.update(channel.#member, channel);
  }

  get name(): string {
    return this.#member.topic.name;
  }

  postMessage(message: unknown): void {
    requireArguments(arguments.length, 1, "postMessage");
    if (!this.#member.isOpen) throw new DOMException("The BroadcastChannel is closed", "InvalidStateError");
    this.#member.topic.post(this.#member, message);
  }

  close(): void {
    this.#member.topic.leave(this.#member);
  }
}

defineEventHandlers(BroadcastChannel.prototype, "message", "messageerror");
defineInterface({ BroadcastChannel }, ["name"]);
