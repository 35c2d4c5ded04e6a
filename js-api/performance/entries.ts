// https://w3c.github.io/performance-timeline/#the-performanceentry-interface, and its kinds in User Timing.
import { native } from "../native.ts";
import {
  defineInterface,
  INTERNAL,
  PlatformObject,
  requireArguments,
  requireInternal,
  toDictionary,
  toDomString,
} from "../webidl.ts";

interface Fields {
  readonly name: string;
  readonly entryType: string;
  readonly startTime: number;
  readonly duration: number;
}

export function toTime(value: unknown, what: string): number {
  const time = +(value as number);
  if (!(time >= 0 && time < Number.POSITIVE_INFINITY)) throw new TypeError(`${what} must be a time of zero or more`);
  return time;
}

export class PerformanceEntry extends PlatformObject {
  readonly #fields: Fields;

  constructor(key: unknown = undefined, fields: Fields | undefined = undefined) {
    requireInternal(key);
    super();
    this.#fields = fields as Fields;
  }

  get name(): string {
    return this.#fields.name;
  }

  get entryType(): string {
    return this.#fields.entryType;
  }

  get startTime(): number {
    return this.#fields.startTime;
  }

  get duration(): number {
    return this.#fields.duration;
  }

  toJSON(): object {
    return { ...this.#fields };
  }
}

export class PerformanceMark extends PerformanceEntry {
  readonly #detail: unknown;

  constructor(name: unknown, options: unknown = undefined) {
    requireArguments(arguments.length, 1, "PerformanceMark");
    const { detail = null, startTime = native.now() } = toDictionary(options, "A mark's options");
    super(INTERNAL, {
      name: toDomString(name),
      entryType: "mark",
      startTime: toTime(startTime, "startTime"),
      duration: 0,
    });
    this.#detail = detail && native.clone(detail);
  }

  get detail(): unknown {
    return this.#detail;
  }
}

export class PerformanceMeasure extends PerformanceEntry {
  readonly #detail: unknown;

  constructor(key: unknown = undefined, fields: Fields | undefined = undefined, detail: unknown = null) {
    super(key, fields);
    this.#detail = detail && native.clone(detail);
  }

  get detail(): unknown {
    return this.#detail;
  }
}

/** https://w3c.github.io/performance-timeline/#filter-buffer-by-name-and-type. What is undefined matches all. */
export function select(entries: readonly PerformanceEntry[], name: unknown, type: unknown): PerformanceEntry[] {
  const [wantedName, wantedType] = [name, type].map((value) => (value === undefined ? undefined : toDomString(value)));
  return entries
    .filter((entry) => entry.name === (wantedName ?? entry.name) && entry.entryType === (wantedType ?? entry.entryType))
    .sort((first, second) => first.startTime - second.startTime);
}

const SHOWN = ["name", "entryType", "startTime", "duration"];
defineInterface({ PerformanceEntry }, SHOWN);
defineInterface({ PerformanceMark }, [...SHOWN, "detail"]);
defineInterface({ PerformanceMeasure }, [...SHOWN, "detail"]);
