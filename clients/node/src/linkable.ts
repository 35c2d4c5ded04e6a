// Which of the host's values cross to a sandbox as links, and not as copies.
import { LinkKind } from "./shared/frame.capnp.ts";

const exposed = new WeakSet<object>();

/** Lets a function cross to a sandbox, where it works as one in `host` does. Any other function is refused. */
export function expose<Arguments extends unknown[], Result>(
  body: (...args: Arguments) => Result,
): (...args: Arguments) => Result {
  if (typeof body !== "function") throw new TypeError("expose takes a function");
  const wrapper = body.bind(undefined);
  exposed.add(wrapper);
  return wrapper;
}

export function linkKindOf(value: object): LinkKind | undefined {
  if (typeof value === "function") return exposed.has(value) ? LinkKind.Function : undefined;
  if (Symbol.asyncIterator in value) return LinkKind.Stream;
  // By their tags, which also libraries' own classes have, and so that Node's `fetch` is not loaded for nothing.
  const tag = (value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
  if (tag === "Request") return LinkKind.Request;
  return tag === "Response" ? LinkKind.Response : undefined;
}
