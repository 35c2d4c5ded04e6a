// Each of these two leaves a copy of its whole text in ICU, and a loop that only calls built-ins can run
// thousands of times before V8 looks for a request to collect. Entering a function of ours makes it look.
import { defineHidden } from "../webidl.ts";

const { apply, defineProperty, getPrototypeOf } = Reflect;
const builtInSegment = Intl.Segmenter.prototype.segment;
let builtInIterator: (() => unknown) | undefined;

const methods = {
  segment(this: Intl.Segmenter, text: string): Intl.Segments {
    const segments = apply(builtInSegment, this, [text]);
    if (!builtInIterator) {
      // Their prototype has no name, and a snapshot can hold no instance.
      builtInIterator = segments[Symbol.iterator];
      defineProperty(getPrototypeOf(segments) as object, Symbol.iterator, { value: methods[Symbol.iterator] });
    }
    return segments;
  },
  [Symbol.iterator](this: Intl.Segments): unknown {
    return apply(builtInIterator as () => unknown, this, []);
  },
};

defineHidden(Intl.Segmenter.prototype, "segment", methods.segment);
