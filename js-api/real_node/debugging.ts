// `--inspect`.
import { native } from "../native.ts";
import { ending } from "./exit.ts";
import { binding, internal, type Method } from "./internals.ts";

/** Returns when the script may begin. */
export let awaitDebugger = (): void => {};

export function startInspecting(
  join: (engines: Method, ours: Method) => Method,
  awaitStart: () => void,
  reportError: (text: string, url: string, line: number, column: number) => void,
): void {
  awaitDebugger = awaitStart;
  const console = internal("console");
  const engines = binding("inspector").console;
  for (const name of Object.keys(engines)) {
    if (console[name] !== engines[name]) console[name] = join(engines[name], console[name]);
  }
  ending.onUncaught.push((error) => {
    const [file, line, column] = native.placeOf(error);
    reportError(`Uncaught ${internal("util").inspect(error)}`, file, line, column);
  });
}
