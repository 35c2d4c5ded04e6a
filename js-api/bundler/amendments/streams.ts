import type { Amendments, Edit } from "../amend.ts";

/** V8's serializer hands a platform object to clone.ts, instead of copying its fields. */
const extendPlatformObject = (name: string, parameters: string): Edit => [
  `${name}=class{constructor(${parameters}){`,
  `${name}=class extends PlatformObject{constructor(${parameters}){super();`,
];

/** For the streams that the package makes without their constructor. */
const createPlatformObject = (name: string, count: number): Edit => [
  `Object.create(${name}.prototype)`,
  `Reflect.construct(PlatformObject,[],${name})`,
  count,
];

/** Calls a function of wrappers.ts with the prototype of the class that has the method. */
const wrapClassOf = (method: string, wrapper: string): Edit => [
  `${method}(){`,
  `static{${wrapper}(this.prototype)}${method}(){`,
];

export const STREAMS: Amendments = {
  file: /web-streams-polyfill/,
  // A script may replace the globals `AbortController` and `queueMicrotask`.
  prelude: `
    import { AbortController } from "./events/abort.ts";
    import { queueMicrotask, wrapIterator, wrapPipe } from "./streams/wrappers.ts";
    import { PlatformObject } from "./webidl.ts";
  `,
  edits: [
    extendPlatformObject("ReadableStream", "e={},t={}"),
    extendPlatformObject("WritableStream", "e={},t={}"),
    extendPlatformObject("TransformStream", "e={},t={},n={}"),
    createPlatformObject("ReadableStream", 2),
    createPlatformObject("WritableStream", 1),
    wrapClassOf("_watchForStateChanges", "wrapPipe"),
    wrapClassOf("_takeResolveRead", "wrapIterator"),
  ],
};
