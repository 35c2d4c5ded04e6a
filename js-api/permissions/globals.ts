import { defineLazy } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { process } from "../process/process.ts";

declare module "../native.ts" {
  interface Native {
    /** Each as NAME=VALUE. */
    readEnvironment(): string[];
  }
}

let env: Record<string, string> | undefined;
let granted: Record<string, string> = {};

function read(): Record<string, string> {
  return Object.fromEntries(native.readEnvironment().map((line) => line.split(/=(.*)/s, 2)));
}

/** For each fork of a template. It keeps the variables that the set-up has set, and not those that it was given. */
export function refreshEnvironment(): void {
  if (!env) return;
  for (const [name, value] of Object.entries(granted)) if (env[name] === value) Reflect.deleteProperty(env, name);
  granted = read();
  for (const [name, value] of Object.entries(granted)) Reflect.set(env, name, value);
}

defineLazy(process, "env", () => {
  granted = read();
  env = { ...granted };
  return env;
});
