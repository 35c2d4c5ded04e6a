// What a script threw, in a form that can cross to its host. ipc/embedding/frame.capnp has the layout, at `failure`.
import { native } from "../native.ts";
import { isObject } from "../webidl.ts";
import { platform } from "./platform.ts";

type Fields = Record<string, unknown>;

const MOST_CAUSES = 32;
const MOST_FIELDS = 1000;
/** For the frame of the whole, and for each field's tags. */
const SPARE_BYTES = 16;

/** Keeps whatever can cross, for as long as there is room in one value. */
class Packer {
  #room = native.maxValueBytes() - SPARE_BYTES;

  fits(value: unknown): boolean {
    try {
      const bytes = native.sizeForHost(value) + SPARE_BYTES;
      if (bytes > this.#room) return false;
      this.#room -= bytes;
      return true;
    } catch {
      return false;
    }
  }

  fieldsOf(object: object, keys: string[]): Fields {
    const entries: [string, unknown][] = [];
    for (const key of keys.slice(0, MOST_FIELDS)) {
      try {
        const entry: [string, unknown] = [key, (object as Fields)[key]];
        if (this.fits(entry)) entries.push(entry);
      } catch {
        // A getter has thrown.
      }
    }
    return Object.fromEntries(entries);
  }
}

function keysOf(error: Error): string[] {
  const keys = new Set(["name", "message", "stack", ...Object.keys(error)]);
  if (error instanceof AggregateError) keys.add("errors");
  keys.delete("cause");
  return [...keys];
}

export function packThrown(thrown: unknown): [errors: Fields[], last?: unknown] {
  const packer = new Packer();
  const errors: Fields[] = [];
  const seen = new Set<unknown>();
  try {
    let last = thrown;
    for (; platform.isError(last); last = last.cause) {
      if (seen.has(last) || seen.size === MOST_CAUSES) return [errors];
      seen.add(last);
      errors.push(packer.fieldsOf(last, keysOf(last)));
      if (!("cause" in last)) return [errors];
    }
    if (packer.fits(last)) return [errors, last];
    if (isObject(last) && typeof last !== "function") return [errors, packer.fieldsOf(last, Object.keys(last))];
  } catch {
    // A getter or a proxy has thrown.
  }
  return [errors];
}
