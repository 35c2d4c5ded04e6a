// For `LinkKind` of frame.capnp, at both ends. The build copies this file into the Node.js client.

type Fields = Record<string, unknown>;

const { toString: tagOf } = Object.prototype;

/** The start of the strings that stand for links in one value. No text that comes from elsewhere can foresee it. */
export function newMarker(random: () => number): string {
  return `\0${random()}${random()}:`;
}

/**
 * A copy of a value, as deep as a clone would be, in which each part is what `replacementOf` gives for it, unless that is
 * undefined. What a clone would not take apart by its properties or entries stays as it is.
 */
export function replaceIn(
  whole: unknown,
  replacementOf: (part: unknown) => unknown,
  isProxy: (object: object) => boolean,
): unknown {
  const copies = new Map<unknown, unknown>();

  function copyFields(object: Fields, copy: object): object {
    copies.set(object, copy);
    for (const key of Object.keys(object)) {
      const value = visit(object[key]);
      // Assigning to a name that is inherited, such as __proto__, could run a setter.
      if (key in copy)
        Object.defineProperty(copy, key, { value, enumerable: true, writable: true, configurable: true });
      else (copy as Fields)[key] = value;
    }
    return copy;
  }

  function copyOf(object: object): object {
    if (Array.isArray(object)) {
      const copy = copyFields(object as unknown as Fields, []) as unknown[];
      copy.length = object.length;
      return copy;
    }
    if (object instanceof Map) {
      const copy = new Map();
      copies.set(object, copy);
      for (const [key, value] of object) copy.set(visit(key), visit(value));
      return copy;
    }
    if (object instanceof Set) {
      const copy = new Set();
      copies.set(object, copy);
      for (const member of object) copy.add(visit(member));
      return copy;
    }
    const isPlain = Object.getPrototypeOf(object) === Object.prototype;
    const isInstance = !isPlain && tagOf.call(object) === "[object Object]" && !("toJSON" in object);
    return isPlain || isInstance ? copyFields(object as Fields, {}) : object;
  }

  function visit(part: unknown): unknown {
    const isObject = typeof part === "object" && part !== null;
    if (!isObject && typeof part !== "function") return replacementOf(part) ?? part;
    if (copies.has(part)) return copies.get(part);
    if (isProxy(part as object)) return part;
    const replacement = replacementOf(part);
    if (replacement === undefined) return isObject ? copyOf(part) : part;
    copies.set(part, replacement);
    return replacement;
  }

  return visit(whole);
}
