// A script's stacks have no frame of ours, as they would have none of Node.js's native code.
import { binding, errors, type Internal } from "./internals.ts";

binding("errors").setPrepareStackTraceCallback((global: object, error: object, frames: Internal[]) => {
  // Without the methods of Array, which a script may have changed.
  let kept = 0;
  for (let i = 0; i < frames.length; i++) if (frames[i].getFileName() !== "node:bulkhead") frames[kept++] = frames[i];
  frames.length = kept;
  return errors.prepareStackTraceCallback(global, error, frames);
});
