// Makes a SandboxError of what the addon reports.
import { decode } from "./decode.ts";
import { SandboxError } from "./errors.ts";
import { native } from "./native.ts";
import type { Parcel } from "./tape.ts";

const STANDARD = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const MOST_CAUSES = 100;
const HIDDEN = new Set(["name", "message", "stack", "cause"]);

function toError(fields: Record<string, unknown>): Error {
  const error = new (STANDARD.find((type) => type.name === fields.name) ?? Error)();
  // Its stack would otherwise be the host's.
  for (const [key, value] of Object.entries({ stack: "", ...fields })) {
    Object.defineProperty(error, key, { value, writable: true, configurable: true, enumerable: !HIDDEN.has(key) });
  }
  return error;
}

/** ipc/embedding/frame.h has the layout, at `kFailure`. Undefined if it cannot be read, which must not hide the failure. */
function unpackThrown(packed: Parcel): unknown {
  try {
    const parts = decode(packed) as [errors: Record<string, unknown>[], last?: unknown];
    let inner = parts.length > 1 ? { cause: parts[1] } : undefined;
    for (const fields of parts[0].slice(0, MOST_CAUSES).reverse()) inner = { cause: toError({ ...fields, ...inner }) };
    return inner?.cause;
  } catch {
    return undefined;
  }
}

native.onFailure(function create(failure) {
  if ("packed" in failure) failure.thrown = unpackThrown(failure.packed);
  const error = new SandboxError(failure);
  if (!failure.stack) Error.captureStackTrace(error, create);
  return error;
});
