// https://w3c.github.io/performance-timeline/#the-performanceobserver-interface
import { DOMException } from "../errors/dom_exception.ts";
import { setImmediate } from "../timers/timers.ts";
import {
  defineInterface,
  INTERNAL,
  PlatformObject,
  requireFunction,
  requireInternal,
  toDictionary,
  toDomString,
  toSequence,
} from "../webidl.ts";
import { type PerformanceEntry, select } from "./entries.ts";

/** What has been recorded and not cleared, by type. */
export const buffers = { mark: [] as PerformanceEntry[], measure: [] as PerformanceEntry[] };
export type EntryType = keyof typeof buffers;

const ENTRY_TYPES = Object.freeze(Object.keys(buffers));
const isEntryType = (type: string): type is EntryType => ENTRY_TYPES.includes(type);
const observers = new Set<PerformanceObserver>();

/** Keeps the entry, and tells those who observe its type. */
export let record: (entry: PerformanceEntry) => void;

export class PerformanceObserverEntryList extends PlatformObject {
  readonly #entries: PerformanceEntry[];

  constructor(key: unknown = undefined, entries: PerformanceEntry[] = []) {
    requireInternal(key);
    super();
    this.#entries = entries;
  }

  getEntries(): PerformanceEntry[] {
    return select(this.#entries, undefined, undefined);
  }

  getEntriesByType(type: unknown): PerformanceEntry[] {
    return select(this.#entries, undefined, toDomString(type));
  }

  getEntriesByName(name: unknown, type: unknown = undefined): PerformanceEntry[] {
    return select(this.#entries, toDomString(name), type);
  }
}

export class PerformanceObserver extends PlatformObject {
  readonly #callback: (...args: unknown[]) => unknown;
  #types = new Set<string>();
  #pending: PerformanceEntry[] = [];
  /** Which of the two options it was first given. */
  #style: "type" | "entryTypes" | undefined;

  constructor(callback: unknown) {
    requireFunction(callback, "The callback of a PerformanceObserver");
    super();
    this.#callback = callback;
  }

  static get supportedEntryTypes(): readonly string[] {
    return ENTRY_TYPES;
  }

  observe(options: unknown = undefined): void {
    const { buffered, entryTypes, type } = toDictionary(options, "The options");
    if ((entryTypes === undefined) === (type === undefined))
      throw new TypeError("observe needs either type or entryTypes");
    const style = type === undefined ? "entryTypes" : "type";
    this.#style ??= style;
    if (this.#style !== style)
      throw new DOMException(`This observer was started with ${this.#style}`, "InvalidModificationError");
    const types = toSequence(entryTypes ?? [type], "entryTypes", toDomString).filter(isEntryType);
    if (types.length === 0) return;
    observers.add(this);
    this.#types = new Set(style === "type" ? [...this.#types, ...types] : types);
    if (buffered && style === "type") for (const entry of buffers[types[0] as EntryType]) this.#queue(entry);
  }

  disconnect(): void {
    observers.delete(this);
    this.#types.clear();
    this.#pending = [];
  }

  takeRecords(): PerformanceEntry[] {
    return this.#pending.splice(0);
  }

  #queue(entry: PerformanceEntry): void {
    if (this.#pending.push(entry) > 1) return;
    setImmediate(() => {
      const entries = this.#pending.splice(0);
      if (entries.length > 0) this.#callback(new PerformanceObserverEntryList(INTERNAL, entries), this, {});
    });
  }

  static {
    record = (entry) => {
      buffers[entry.entryType as EntryType].push(entry);
      for (const observer of observers) if (observer.#types.has(entry.entryType)) observer.#queue(entry);
    };
  }
}

defineInterface({ PerformanceObserverEntryList });
defineInterface({ PerformanceObserver });
