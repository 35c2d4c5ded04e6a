// All that the APIs know of a host program. A context starts with `STANDALONE`, and hosted.bundle.ts replaces
// that in a sandbox. embedding.h is the same for C++.

/** As much of a ReadableStream of bytes as any kind of context has. */
export interface ByteStream {
  getReader(): { read(): Promise<{ done: boolean; value?: unknown }>; cancel(reason?: unknown): Promise<void> };
  cancel(reason?: unknown): Promise<void>;
}

export type HostBody = Uint8Array | string | ByteStream | null;
export type HostRequest = [method: string, url: string, headers: string[][], body: HostBody];
export type HostResponse = [status: number, statusText: string, headers: [string, string][], body: HostBody];

/** One HTTP exchange. After `abandon`, the promise need never settle. */
export type HostFetch = (request: HostRequest) => [response: Promise<HostResponse>, abandon: () => void];

export type Callback = (...args: unknown[]) => unknown;

export interface Embedding {
  /** The host's call that the running code works for, or zero. call_scope.h has the details. */
  currentCall(): number;
  /** Gives a callback that works for the current call, whenever it runs. */
  bindToCall(callback: Callback): Callback;
  /** The same for a tick, which is dropped if the call has been interrupted and will not end. */
  bindTick(callback: Callback): Callback;
  /** Whether the call has been interrupted, so that none of its timers may run. */
  isStopped(call: number): boolean;
  /** Counts what the call has to wait for if it is a cell. */
  holdCell(call: number, count: 1 | -1): void;
  /**
   * Hands over an error that no script has caught, or returns false. It fails `call`, or with zero the current one.
   * If that is over, `text` is logged.
   */
  takeUncaught(error: unknown, text: string, call: number): boolean;
  /** The URL of a module that the host supplies, which is then in `suppliedSources`. */
  findModule(specifier: string, referrer: string): string | undefined;
  /** The URL from which an importer's other imports are looked for. */
  referrerOf(importer: string): string;
  /** A module's `import.meta.url`. */
  publicUrlOf(url: string): string;
  /** Whether it is a template, whose copies find the packages that it imports by their names alone. */
  isTemplate(): boolean;
  /** What serves `fetch` in place of the network, if anything does. */
  hostFetch(): HostFetch | undefined;
  /** The name under which the user can ask for that. */
  optionFor(wish: "read" | "node"): string;
}

/** For an ordinary script, which has no host. */
const STANDALONE: Embedding = {
  currentCall: () => 0,
  bindToCall: (callback) => callback,
  bindTick: (callback) => callback,
  isStopped: () => false,
  holdCell() {},
  takeUncaught: () => false,
  findModule: () => undefined,
  referrerOf: (importer) => importer,
  publicUrlOf: (url) => url,
  isTemplate: () => false,
  hostFetch: () => undefined,
  optionFor: (wish) => (wish === "node" ? "--node" : `--allow-${wish}`),
};

export let embedding = STANDALONE;

export function embed(changes: Partial<Embedding>): void {
  embedding = { ...embedding, ...changes };
}

/** Has the running cell, if there is one, wait until the returned function is called, which may be repeated. */
export function holdCell(): () => void {
  let call = embedding.currentCall();
  embedding.holdCell(call, 1);
  return () => {
    embedding.holdCell(call, -1);
    call = 0;
  };
}

/** The same, until the promise has settled. */
export function holdCellFor<T>(promise: Promise<T>): Promise<T> {
  if (embedding.currentCall() === 0) return promise;
  const letGo = holdCell();
  promise.then(letGo, letGo);
  return promise;
}

/** Ends what is put before the first line of a host's code. Columns on that line count from after it. */
export const END_OF_WRAPPER = "/*:*/";
