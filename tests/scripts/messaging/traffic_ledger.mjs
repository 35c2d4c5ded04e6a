/** Channel n has the ends 2n and 2n + 1. Counts of messages are by end, and of broadcasts by agent. */
export function createLedger() {
  const column = (length = 8192) => new Int32Array(new SharedArrayBuffer(4 * length));
  return {
    channels: column(1),
    /** The agent that has the end, or zero. */
    holder: column(),
    // A sender can die inside `postMessage`, so calls begun and calls returned are counted apart.
    begun: column(),
    returned: column(),
    received: column(),
    broadcastsBegun: column(100),
    broadcastsReturned: column(100),
  };
}
