import { fieldsOfNarrowing } from "../../ipc/context/supervisor.capnp.ts";
import type { Narrowing } from "../native.ts";
import { fileUrlToPath } from "../url/file_url.ts";
import { toDomString, toEnum } from "../webidl.ts";

function toEntry(value: unknown): string {
  const entry = toDomString(value);
  return entry.startsWith("file://") ? fileUrlToPath(entry) : entry;
}

function toList(value: unknown, kind: string): string[] | undefined {
  if (value === true || value === "inherit") return undefined;
  if (value === undefined || value === false || value === "none") return [];
  if (!Array.isArray(value)) throw new TypeError(`permissions.${kind} must be an array, true or false`);
  return Array.from(value, toEntry);
}

/** A worker's `permissions` option, for `native.spawnWorker`. The supervisor checks that it only narrows. */
export function toNarrowing(permissions: unknown): Narrowing | undefined {
  if (permissions === undefined || permissions === "inherit") return undefined;
  if (permissions === "none") return fieldsOfNarrowing.map(() => []);
  if (typeof permissions !== "object" || permissions === null) {
    throw new TypeError('permissions must be an object or "none"');
  }
  for (const kind of Object.keys(permissions)) toEnum(kind, fieldsOfNarrowing, "A permission");
  return fieldsOfNarrowing.map((kind) => toList((permissions as Record<string, unknown>)[kind], kind));
}
