// What the runtime does for a debugger. The functions come from worker/inspector/agent.cc, only under `--inspect`.
import { type JoinMethods, shareConsole } from "../console/console.ts";

interface Inspector {
  /** Returns when the script may begin. */
  awaitStart(): void;
  reportError(text: string, url: string, line: number, column: number): void;
}

export let inspector: Inspector | undefined;

export function startInspecting(
  join: JoinMethods,
  awaitStart: Inspector["awaitStart"],
  reportError: Inspector["reportError"],
): void {
  inspector = { awaitStart, reportError };
  shareConsole(join);
}
