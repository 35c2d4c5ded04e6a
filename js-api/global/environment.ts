// https://html.spec.whatwg.org/multipage/workers.html#apis-available-to-workers
import { loadBundle } from "../lazy/lazy.ts";
import { URL } from "../url/url.ts";
import { defineInterface, INTERNAL, PlatformObject, requireInternal } from "../webidl.ts";
import { job } from "./job.ts";

const LOCATION_PARTS = [
  "href",
  "origin",
  "protocol",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;

export class WorkerLocation extends PlatformObject {
  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
  }

  override toString(): string {
    return job.url;
  }
}

for (const part of LOCATION_PARTS) {
  Object.defineProperty(WorkerLocation.prototype, part, { get: () => new URL(job.url)[part], configurable: true });
}

export class WorkerNavigator extends PlatformObject {
  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
  }

  get hardwareConcurrency(): number {
    return job.cores;
  }

  get userAgent(): string {
    return "Bulkhead";
  }

  get platform(): string {
    return "Linux";
  }

  get language(): string {
    return new Intl.Collator().resolvedOptions().locale;
  }

  get languages(): readonly string[] {
    return Object.freeze([this.language]);
  }

  get locks(): object {
    return loadBundle<typeof import("../locks/locks.bundle.ts")>("locks").locks;
  }
}

defineInterface({ WorkerLocation }, [...LOCATION_PARTS]);
defineInterface({ WorkerNavigator }, ["hardwareConcurrency", "userAgent", "platform", "language"]);

export const location = new WorkerLocation(INTERNAL);
export const navigator = new WorkerNavigator(INTERNAL);
