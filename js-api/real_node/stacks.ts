// A script's stacks have no frame of ours, as they would have none of Node.js's native code.
import { END_OF_WRAPPER } from "../embedding/embedding.ts";
import { RUNTIME_SCHEME } from "../native.ts";
import { binding, errors, type Internal, replace } from "./internals.ts";

const isOurs = (file: string | undefined) =>
  file === "node:bulkhead" || file?.slice(0, RUNTIME_SCHEME.length) === RUNTIME_SCHEME;

binding("errors").setPrepareStackTraceCallback((global: object, error: object, frames: Internal[]) => {
  // Without the methods of Array, which a script may have changed.
  let kept = 0;
  for (let i = 0; i < frames.length; i++) if (!isOurs(frames[i].getFileName())) frames[kept++] = frames[i];
  frames.length = kept;
  return errors.prepareStackTraceCallback(global, error, frames);
});

// A failed `assert` quotes its line from that column on.
replace(binding("errors"), "getErrorSourcePositions", (positionsOf) => (error) => {
  const place = positionsOf(error);
  const at = place?.lineNumber === 1 ? (place.sourceLine?.indexOf(END_OF_WRAPPER) ?? -1) : -1;
  if (at >= 0) place.sourceLine = place.sourceLine.slice(at + END_OF_WRAPPER.length);
  return place;
});
