// Run by Node.js at build time. What this leaves is in its snapshot: the modules that nearly every script needs. One
// that the runtime changes before it loads must not be among them.
import type { Internal } from "./internals.ts";

declare const require: (id: string) => Internal;

for (const id of ["buffer", "events", "fs", "fs/promises", "path", "stream", "string_decoder", "url"]) require(id);
// Compiles what printing takes.
require("node:console").log("%s", 1, { a: [1.5, "b"] });
