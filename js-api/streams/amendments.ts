import type { Amendments } from "../amend.ts";

export const STREAMS: Amendments = {
  file: /web-streams-polyfill/,
  // Two of these take the place of globals, which a script may replace.
  prelude: `
    import { AbortController } from "./events/abort.ts";
    import { PlatformObject } from "./webidl.ts";
    const queueMicrotask = Promise.prototype.then.bind(Promise.resolve());
  `,
  edits: [
    // Streams become platform objects, which V8's serializer hands to clone.ts instead of copying their fields.
    [/(\b[A-Z][a-z]+Stream=class)(\{constructor\([^)]*\)\{)/g, 3, "$1 extends PlatformObject$2super();"],
    [/Object\.create\((\w+Stream)\.prototype\)/g, 3, "Reflect.construct(PlatformObject,[],$1)"],
    // A pipe that was waiting for a chunk must not run its sink inside the source's call of `enqueue`.
    [
      /(_chunkSteps\(\w+\)\{)(this\._write\(\w+\));/g,
      1,
      "$1this._resolveStep?queueMicrotask(()=>this._writer._ownerWritableStream&&$2):$2;",
    ],
    // An iterator whose chunk came at once has nothing in progress, so the next call need not queue behind it.
    [
      /next\(\)\{(return this\._ongoingPromise=)/g,
      1,
      `next(){if(!this._ongoingPromise&&!this._deliveryPending){
        const result=this._nextSteps();return this._deliveryPending?result:this._ongoingPromise=result}$1`,
    ],
  ],
};
