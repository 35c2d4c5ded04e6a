// All that the APIs know of a host program. A context starts with `STANDALONE`, and hosted.bundle.ts replaces
// that in a sandbox. embedding.h is the same for C++.

type HostResponse = [status: number, statusText: string, headers: [string, string][], body: Uint8Array | null];

export type HostFetch = (
  request: [method: string, url: string, headers: string[][], body: Uint8Array | null],
) => [response: Promise<HostResponse>, abandon: () => void];

export type Callback = (...args: unknown[]) => unknown;

export interface Embedding {
  /** The host's call that the running code works for, or zero. call_scope.h has the details. */
  currentCall(): number;
  /** Gives a callback that works for the current call, whenever it runs. */
  bindToCall(callback: Callback): Callback;
  /**
   * Hands over an error that no script has caught, or returns false. It fails `call`, or with zero the current one.
   * If that is over, `text` is logged.
   */
  takeUncaught(error: unknown, text: string, call: number): boolean;
  /** The URL of a module that the host supplies, which is then in `suppliedSources`. */
  findModule(specifier: string, referrer: string): string | undefined;
  /** The URL from which an importer's other imports are looked for. */
  referrerOf(importer: string): string;
  /** What serves `fetch` in place of the network, if anything does. */
  hostFetch(): HostFetch | undefined;
}

/** For an ordinary script, which has no host. */
const STANDALONE: Embedding = {
  currentCall: () => 0,
  bindToCall: (callback) => callback,
  takeUncaught: () => false,
  findModule: () => undefined,
  referrerOf: (importer) => importer,
  hostFetch: () => undefined,
};

export let embedding = STANDALONE;

export function embed(replacement: Embedding): void {
  embedding = replacement;
}
