/// <reference lib="esnext.disposable" preserve="true" />
export { callSignal } from "./callers.ts";
export { HostError, SandboxError } from "./errors.ts";
export { SandboxFiles } from "./files.ts";
export { expose } from "./linkable.ts";
export { connect, Runtime, start, Template } from "./runtime.ts";
export { Sandbox } from "./sandbox.ts";
export type * from "./types.ts";
