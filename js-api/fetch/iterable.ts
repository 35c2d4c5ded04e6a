// https://webidl.spec.whatwg.org/#es-iterable, for pairs.
import { defineHidden, requireFunction } from "../webidl.ts";

export type Pair<Value> = readonly [name: string, value: Value];

export interface PairIterable<Value> extends Iterable<[string, Value]> {
  entries(): IterableIterator<[string, Value]>;
  keys(): IterableIterator<string>;
  values(): IterableIterator<Value>;
  forEach(callback: (value: Value, name: string) => void, thisArg?: unknown): void;
}

/** `pairsOf` is asked at each step, so that changes made meanwhile are seen. It throws for another kind of object. */
export function definePairIterable<Owner extends object, Value>(
  type: { prototype: Owner; name: string },
  pairsOf: (owner: Owner) => readonly Pair<Value>[],
): void {
  class PairIterator {
    #index = 0;
    readonly #owner: Owner;
    readonly #select: (pair: Pair<Value>) => unknown;

    constructor(owner: Owner, select: (pair: Pair<Value>) => unknown) {
      pairsOf(owner);
      this.#owner = owner;
      this.#select = select;
    }

    next(): IteratorResult<unknown> {
      const pair = pairsOf(this.#owner)[this.#index];
      if (!pair) return { value: undefined, done: true };
      this.#index++;
      return { value: this.#select(pair), done: false };
    }
  }
  Object.setPrototypeOf(PairIterator.prototype, Iterator.prototype);
  Reflect.deleteProperty(PairIterator.prototype, "constructor");
  Object.defineProperties(PairIterator.prototype, {
    next: { enumerable: true },
    [Symbol.toStringTag]: { value: `${type.name} Iterator`, configurable: true },
  });

  const methods = {
    entries(this: Owner) {
      return new PairIterator(this, ([name, value]) => [name, value]);
    },
    keys(this: Owner) {
      return new PairIterator(this, (pair) => pair[0]);
    },
    values(this: Owner) {
      return new PairIterator(this, (pair) => pair[1]);
    },
    forEach(this: Owner, callback: unknown, thisArg: unknown = undefined) {
      requireFunction(callback, "The callback of forEach");
      for (let i = 0; i < pairsOf(this).length; i++) {
        const [name, value] = pairsOf(this)[i] as Pair<Value>;
        Reflect.apply(callback, thisArg, [value, name, this]);
      }
    },
  };
  Object.assign(type.prototype, methods);
  defineHidden(type.prototype, Symbol.iterator, methods.entries);
}
