// https://xhr.spec.whatwg.org/#interface-progressevent
import { Event } from "../events/event.ts";
import { defineInterface, requireArguments, toDictionary } from "../webidl.ts";

export class ProgressEvent extends Event {
  readonly #lengthComputable: boolean;
  readonly #loaded: number;
  readonly #total: number;

  constructor(type: unknown, init: unknown = undefined) {
    requireArguments(arguments.length, 1, "ProgressEvent");
    super(type, init);
    const { lengthComputable, loaded = 0, total = 0 } = toDictionary(init, "An event's options");
    this.#lengthComputable = !!lengthComputable;
    this.#loaded = +(loaded as number);
    this.#total = +(total as number);
  }

  get lengthComputable(): boolean {
    return this.#lengthComputable;
  }

  get loaded(): number {
    return this.#loaded;
  }

  get total(): number {
    return this.#total;
  }
}

defineInterface({ ProgressEvent }, ["type", "lengthComputable", "loaded", "total"]);
