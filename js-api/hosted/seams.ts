// Where a sandbox's host takes over from the supervisor or the terminal. In any other context all are unset.

type HostResponse = [status: number, statusText: string, headers: [string, string][], body: Uint8Array | null];

export type HostFetch = (
  request: [method: string, url: string, headers: string[][], body: Uint8Array | null],
) => [response: Promise<HostResponse>, abandon: () => void];

export const seams: {
  /** An error that no script has caught fails the running call. */
  fail?: (error: unknown) => void;
  /** The URL of a module that the host supplies, which is then in `suppliedSources`. */
  findModule?: (specifier: string, referrer: string) => string | undefined;
  fetch?: HostFetch | undefined;
} = {};
