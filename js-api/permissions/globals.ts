import { defineLazy } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { process } from "../process/process.ts";

declare module "../native.ts" {
  interface Native {
    /** Each as NAME=VALUE. */
    readEnvironment(): string[];
  }
}

defineLazy(process, "env", () => Object.fromEntries(native.readEnvironment().map((line) => line.split(/=(.*)/s, 2))));
