// https://dom.spec.whatwg.org/#interface-event
import { native } from "../native.ts";
import { defineConstants, defineInterface, INTERNAL, requireArguments, toDictionary, toDomString } from "../webidl.ts";

export enum Flag {
  Bubbles = 1,
  Cancelable = 2,
  Composed = 4,
  Canceled = 8,
  Stopped = 16,
  StoppedImmediately = 32,
  Dispatching = 64,
  InPassiveListener = 128,
  Trusted = 256,
}

const AT_TARGET = 2;

/** For event_target.ts alone. */
export let eventInternals: {
  isEvent(value: object): value is Event;
  typeOf(event: Event): string;
  flagsOf(event: Event): number;
  /** Sets some flags, and clears others. */
  change(event: Event, set: number, clear: number): void;
  setTarget(event: Event, target: object): void;
};

export class Event {
  #type: string;
  #flags = 0;
  #target: object | null = null;
  readonly #timeStamp: number;

  constructor(type: unknown, init: unknown = undefined, time: number | undefined = undefined) {
    this.#timeStamp = (init === INTERNAL ? time : undefined) ?? native.now();
    // The runtime's own message events are many, and have nothing to convert.
    if (init === INTERNAL) {
      this.#type = type as string;
      return;
    }
    requireArguments(arguments.length, 1, "An event's constructor");
    this.#type = toDomString(type);
    const { bubbles, cancelable, composed } = toDictionary(init, "An event's options");
    this.#flags = (bubbles ? Flag.Bubbles : 0) | (cancelable ? Flag.Cancelable : 0) | (composed ? Flag.Composed : 0);
    Object.defineProperty(this, "isTrusted", IS_TRUSTED);
  }

  #has(flag: Flag): boolean {
    return (this.#flags & flag) !== 0;
  }

  #cancel(): void {
    if (this.#has(Flag.Cancelable) && !this.#has(Flag.InPassiveListener)) this.#flags |= Flag.Canceled;
  }

  get type(): string {
    return this.#type;
  }

  get target(): object | null {
    return this.#target;
  }

  get srcElement(): object | null {
    return this.#target;
  }

  get currentTarget(): object | null {
    return this.#has(Flag.Dispatching) ? this.#target : null;
  }

  get eventPhase(): number {
    return this.#has(Flag.Dispatching) ? AT_TARGET : 0;
  }

  get bubbles(): boolean {
    return this.#has(Flag.Bubbles);
  }

  get cancelable(): boolean {
    return this.#has(Flag.Cancelable);
  }

  get composed(): boolean {
    return this.#has(Flag.Composed);
  }

  get defaultPrevented(): boolean {
    return this.#has(Flag.Canceled);
  }

  get isTrusted(): boolean {
    return this.#has(Flag.Trusted);
  }

  get timeStamp(): number {
    return this.#timeStamp;
  }

  get cancelBubble(): boolean {
    return this.#has(Flag.Stopped);
  }

  set cancelBubble(value: unknown) {
    if (value) this.#flags |= Flag.Stopped;
  }

  get returnValue(): boolean {
    return !this.#has(Flag.Canceled);
  }

  set returnValue(value: unknown) {
    if (!value) this.#cancel();
  }

  composedPath(): unknown[] {
    return this.#has(Flag.Dispatching) ? [this.#target] : [];
  }

  stopPropagation(): void {
    this.#flags |= Flag.Stopped;
  }

  stopImmediatePropagation(): void {
    this.#flags |= Flag.Stopped | Flag.StoppedImmediately;
  }

  preventDefault(): void {
    this.#cancel();
  }

  initEvent(type: unknown, bubbles: unknown = false, cancelable: unknown = false): void {
    requireArguments(arguments.length, 1, "initEvent");
    if (this.#has(Flag.Dispatching)) return;
    this.#type = toDomString(type);
    this.#flags = (this.#flags & Flag.Composed) | (bubbles ? Flag.Bubbles : 0) | (cancelable ? Flag.Cancelable : 0);
    this.#target = null;
  }

  static {
    eventInternals = {
      isEvent: (value) => #flags in value,
      typeOf: (event) => event.#type,
      flagsOf: (event) => event.#flags,
      change: (event, set, clear) => {
        event.#flags = (event.#flags & ~clear) | set;
      },
      setTarget: (event, target) => {
        event.#target = target;
      },
    };
  }
}

const IS_TRUSTED = {
  ...Object.getOwnPropertyDescriptor(Event.prototype, "isTrusted"),
  enumerable: true,
  configurable: false,
};

defineInterface({ Event }, ["type", "defaultPrevented", "cancelable", "timeStamp"]);
defineConstants(Event, { NONE: 0, CAPTURING_PHASE: 1, AT_TARGET, BUBBLING_PHASE: 3 });
