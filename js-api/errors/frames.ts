import type { Place } from "../native.ts";

/** Makes `place` the first frame of the error's stack. */
export function addFrame(error: Error, [file, line, column]: Place): void {
  const frame = `\n    at ${file}:${line}:${column}`;
  const stack = `${error.stack}`;
  if (!stack.includes(frame)) error.stack = stack.replace(/(?=\n {4}at )|$/, () => frame);
}
