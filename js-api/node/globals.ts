import { defineLazyGlobals } from "../lazy/lazy.ts";

Object.assign(globalThis, { global: globalThis });
defineLazyGlobals<typeof import("./node_buffer.bundle.ts")>("node_buffer", ["Buffer"]);
