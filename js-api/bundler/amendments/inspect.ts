import type { Amendments } from "../amend.ts";

/** The package guesses at what only V8 knows. These are its two modules of guesses, which `engine` overrides. */
export const INSPECT: Amendments = {
  file: /node-inspect-extracted/,
  edits: [
    ["Proxy:Me}=n(38)", "Proxy:Me}={...n(38),...engine}"],
    ["isBigIntObject:yn}=n(124)", "isBigIntObject:yn}={...n(124),...engine}"],
  ],
};
