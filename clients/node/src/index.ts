/// <reference lib="esnext.disposable" preserve="true" />
export { HostError, SandboxError } from "./errors.ts";
export { connect, Runtime, start, Template } from "./runtime.ts";
export { Sandbox } from "./sandbox.ts";
export type * from "./types.ts";
