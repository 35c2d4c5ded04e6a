import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./compression.bundle.ts")>("compression", [
  "CompressionStream",
  "DecompressionStream",
]);
