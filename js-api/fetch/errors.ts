import { DOMException } from "../errors/dom_exception.ts";
import { refusals } from "../net/sockets.bundle.ts";

/** What `fetch` rejects with, in the words that packages look for. A refusal is not passed off as such a failure. */
export function networkError(cause: unknown, message = "fetch failed"): Error {
  if (cause instanceof DOMException && cause.name === "NotAllowedError") return cause;
  const refusal = refusals.get(cause as object);
  return refusal ? new DOMException(refusal, "NotAllowedError") : new TypeError(message, { cause });
}
