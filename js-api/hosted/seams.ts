// Where a sandbox's host takes over from the supervisor or the terminal. In any other context all are unset.

type HostResponse = [status: number, statusText: string, headers: [string, string][], body: Uint8Array | null];

export type HostFetch = (
  request: [method: string, url: string, headers: string[][], body: Uint8Array | null],
) => [response: Promise<HostResponse>, abandon: () => void];

/** Tells the work of one call from what earlier calls have left behind. call_scope.h has the details. */
export interface Calls {
  /** The call that the running code works for, or zero. */
  current(): number;
  /** Runs `body` for that call, and reports what it throws as uncaught. */
  runFor(call: number, body: () => void): void;
  /** An error that no script has caught fails its call. If that is over, `text` is logged. */
  fail(error: unknown, text: string, call?: number): void;
}

export const seams: {
  calls?: Calls;
  /** The URL of a module that the host supplies, which is then in `suppliedSources`. */
  findModule?: (specifier: string, referrer: string) => string | undefined;
  fetch?: HostFetch | undefined;
} = {};
