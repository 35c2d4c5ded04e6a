import { defineLazy } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { process } from "../process/process.ts";

declare module "../native.ts" {
  interface Native {
    /** Each as NAME=VALUE. */
    readEnvironment(): string[];
  }
}

let env: object | undefined;

function read(): object {
  return Object.fromEntries(native.readEnvironment().map((line) => line.split(/=(.*)/s, 2)));
}

/** For each fork of a template, which keeps what its set-up has read or set. */
export function refreshEnvironment(): void {
  if (env) for (const [name, value] of Object.entries(read())) Reflect.set(env, name, value);
}

defineLazy(process, "env", () => {
  env = read();
  return env;
});
