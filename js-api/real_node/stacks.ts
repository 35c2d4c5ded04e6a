// A script's stacks have no frame of ours, as they would have none of Node.js's native code.
import { RUNTIME_SCHEME } from "../native.ts";
import { binding, errors, type Internal } from "./internals.ts";

const isOurs = (file: string | undefined) =>
  file === "node:bulkhead" || file?.slice(0, RUNTIME_SCHEME.length) === RUNTIME_SCHEME;

binding("errors").setPrepareStackTraceCallback((global: object, error: object, frames: Internal[]) => {
  // Without the methods of Array, which a script may have changed.
  let kept = 0;
  for (let i = 0; i < frames.length; i++) if (!isOurs(frames[i].getFileName())) frames[kept++] = frames[i];
  frames.length = kept;
  return errors.prepareStackTraceCallback(global, error, frames);
});
