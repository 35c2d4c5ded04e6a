// https://w3c.github.io/hr-time/#sec-performance
import { EventTarget } from "../events/event_target.ts";
import { native } from "../native.ts";
import { defineInterface, INTERNAL, requireInternal } from "../webidl.ts";

let timeOrigin: number | undefined;

export class Performance extends EventTarget {
  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
  }

  now(): number {
    return native.now();
  }

  get timeOrigin(): number {
    timeOrigin ??= native.timeOrigin();
    return timeOrigin;
  }

  toJSON(): object {
    return { timeOrigin: this.timeOrigin };
  }
}

defineInterface({ Performance }, ["timeOrigin"]);

export const performance = new Performance(INTERNAL);
