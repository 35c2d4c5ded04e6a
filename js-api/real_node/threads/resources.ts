// Workers and ports, as `async_hooks` sees them.
import { internal } from "../internals.ts";

const hooks = internal("internal/async_hooks");

/** Gives its id, which is zero while no hook listens. */
export function announce(type: string, resource: object): number {
  if (!hooks.initHooksExist()) return 0;
  const id = hooks.newAsyncId();
  hooks.emitInit(id, type, hooks.getDefaultTriggerAsyncId(), resource);
  return id;
}

export const retire: (id: number) => void = hooks.emitDestroy;
