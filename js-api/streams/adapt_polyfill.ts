// What web-streams-polyfill cannot be told from outside. bundle.ts applies this at build time.

/** Each has a pattern, how often it must occur, and what takes its place. */
const EDITS: [RegExp, number, string][] = [
  // Streams become platform objects, which V8's serializer hands to clone.ts instead of copying their fields.
  [/(\b[A-Z][a-z]+Stream=class)(\{constructor\([^)]*\)\{)/g, 3, "$1 extends PlatformObject$2super();"],
  [/Object\.create\((\w+Stream)\.prototype\)/g, 3, "Reflect.construct(PlatformObject,[],$1)"],
  // A pipe that was waiting for a chunk must not run its sink inside the source's call of `enqueue`.
  [
    /(_chunkSteps\(\w+\)\{)(this\._write\(\w+\));/g,
    1,
    "$1this._resolveStep?queueMicrotask(()=>this._writer._ownerWritableStream&&$2):$2;",
  ],
];

/** These take the place of globals, which a script may replace. */
const PRELUDE = `
  import { AbortController } from "./events/abort.ts";
  import { PlatformObject } from "./webidl.ts";
  const queueMicrotask = Promise.prototype.then.bind(Promise.resolve());
`;

export function adaptPolyfill(original: string): string {
  let source = original;
  for (const [pattern, count, replacement] of EDITS) {
    if (source.match(pattern)?.length !== count)
      throw new Error(`web-streams-polyfill no longer has ${count} of ${pattern}`);
    source = source.replace(pattern, replacement);
  }
  return PRELUDE + source;
}
