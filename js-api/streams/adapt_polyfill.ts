// Runs at build time, for bundle.ts.

function replaceExactly(source: string, pattern: RegExp, count: number, replacement: string): string {
  if (source.match(pattern)?.length !== count)
    throw new Error(`web-streams-polyfill no longer has ${count} of ${pattern}`);
  return source.replace(pattern, replacement);
}

/**
 * Makes the streams of web-streams-polyfill platform objects, which V8's serializer hands to clone.ts
 * instead of copying their fields. It also gets our own classes, in place of globals that a script may replace.
 */
export function adaptPolyfill(original: string): string {
  const constructors = /(\b[A-Z][a-z]+Stream=class)(\{constructor\([^)]*\)\{)/g;
  let source = replaceExactly(original, constructors, 3, "$1 extends PlatformObject$2super();");
  source = replaceExactly(
    source,
    /Object\.create\((\w+Stream)\.prototype\)/g,
    3,
    "Reflect.construct(PlatformObject,[],$1)",
  );
  return `import { AbortController } from "./events/abort.ts";
import { queueMicrotask } from "./timers/timers.ts";
import { PlatformObject } from "./webidl.ts";
${source}`;
}
