// The native of values.cc.
export {};

declare module "../native.ts" {
  interface Native {
    /** Writes a value for the host now. `askHost` takes the result in its place later. */
    snapshotForHost(value: unknown, maxBytes: number): object;
  }
}
