import { LIMITS } from "../../ipc/vocabulary.capnp.ts";
import { toDictionary, toEnum } from "../webidl.ts";

const LIMIT_NAMES = LIMITS.filter(({ forWorkers }) => forWorkers).map(({ key }) => key);

/** A number for each of `LIMITS`, which is zero if that is not set. */
export function toLimits(value: unknown): number[] | undefined {
  if (value === undefined) return undefined;
  const limits = toDictionary(value, "limits");
  // A misspelt limit would otherwise be no limit at all.
  for (const name of Object.keys(limits)) toEnum(name, LIMIT_NAMES, "A limit");
  return LIMITS.map(({ key, forWorkers }) => {
    const limit = (forWorkers ? limits[key] : undefined) ?? Number.POSITIVE_INFINITY;
    if (typeof limit !== "number") throw new TypeError(`limits.${key} must be a number`);
    if (!(limit > 0)) throw new RangeError(`limits.${key} must be above zero`);
    return limit === Number.POSITIVE_INFINITY ? 0 : limit;
  });
}
