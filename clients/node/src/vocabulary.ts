// The public types spell out the limits, to document each. This fails to compile unless they are the schema's.
import type { CallLimits, Limits } from "./types.ts";
import type { LIMITS } from "./vocabulary.capnp.ts";

type NamesOf<Kind> = Extract<(typeof LIMITS)[number], Kind>["key"];
type Difference<A, B> = Exclude<A, B> | Exclude<B, A>;
type None<Names extends never> = Names;

export type Checks = [
  None<Difference<keyof Limits, NamesOf<{ forHosts: true }>>>,
  None<Difference<keyof CallLimits, NamesOf<{ forCalls: true }>>>,
];
