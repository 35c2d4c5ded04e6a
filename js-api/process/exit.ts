import { native } from "../native.ts";

/** The first error that makes the tab's reason `error`. */
let failure: string | undefined;

export function noteFailure(summary: string): void {
  failure ??= summary;
}

export function exit(code: number): never {
  return native.exit(code === 0 && failure !== undefined ? 1 : code, failure ?? "");
}
