// What messages travel on. One of our sockets is used past its stream, which would cost more than all the rest.
import { type Connection, HIGH_WATER_MARK } from "../net/sockets.bundle.ts";
import { divertSocket } from "../net/tcp.bundle.ts";
import { Buffer } from "../node/node_buffer.bundle.ts";
import type { Duplex } from "../node/node_stream.bundle.ts";
import { nextTick } from "../timers/timers.ts";
import type { MessageReader } from "./messages.bundle.ts";

export type Outlet = Pick<Connection, "queue" | "flush" | "whenDrained">;
export type Wire = Outlet & Pick<Connection, "setReading">;

/** Any other stream, such as a proxy's tunnel. */
function wireOfStream(stream: Duplex): Wire {
  return {
    queue(before, data = "", after = "") {
      for (const part of [Buffer.from(before, "latin1"), data, after]) if (part.length > 0) stream.write(part);
    },
    flush: () => stream.writableLength === 0,
    whenDrained: (callback) => stream.write("", (error) => error || callback()),
    setReading: (reading) => (reading ? stream.resume() : stream.pause()),
  };
}

// biome-ignore lint/suspicious/noExplicitAny: each event has its own arguments
type Listeners = Record<string, (...args: any[]) => unknown>;

/** Has `reader` get the stream's bytes, and `listeners` its events, until `release` is called. */
export function tap(stream: Duplex, reader: Pick<MessageReader, "feed">, listeners: Listeners) {
  const connection = divertSocket(stream, (bytes, length) => reader.feed(bytes, length));
  const data = (bytes: Uint8Array) => reader.feed(bytes, bytes.length);
  const entries = Object.entries(connection ? listeners : { ...listeners, data });
  for (const [name, listener] of entries) stream.on(name, listener);
  return {
    wire: connection ?? wireOfStream(stream),
    release(): void {
      divertSocket(stream, undefined);
      for (const [name, listener] of entries) stream.off(name, listener);
      // So that the next listener for "data" starts it again.
      Object.assign(stream, { readableFlowing: null });
    },
  };
}

/** Stands in until a request has its socket. */
export class EarlyOutlet implements Outlet {
  readonly #calls: ((outlet: Outlet) => void)[] = [];

  queue(before: string, data?: string | Uint8Array, after?: string): void {
    this.#calls.push((outlet) => outlet.queue(before, data, after));
  }

  flush(): boolean {
    return false;
  }

  whenDrained(callback: () => void): void {
    this.#calls.push((outlet) => (outlet.flush() ? nextTick(callback) : outlet.whenDrained(callback)));
  }

  replay(outlet: Outlet): void {
    for (const call of this.#calls) call(outlet);
    outlet.flush();
  }
}

/** Passes a request on, and keeps a copy while that is small, so that it can be sent again on another socket. */
export class CopyingOutlet implements Outlet {
  copy: EarlyOutlet | undefined = new EarlyOutlet();
  readonly #outlet: Outlet;
  #length = 0;

  constructor(outlet: Outlet) {
    this.#outlet = outlet;
  }

  queue(before: string, data: string | Uint8Array = "", after = ""): void {
    this.#outlet.queue(before, data, after);
    this.#length += data.length;
    if (this.#length > HIGH_WATER_MARK) this.copy = undefined;
    this.copy?.queue(before, typeof data === "string" ? data : new Uint8Array(data), after);
  }

  flush(): boolean {
    return this.#outlet.flush();
  }

  whenDrained(callback: () => void): void {
    let isCalled = false;
    const once = () => {
      if (isCalled) return;
      isCalled = true;
      callback();
    };
    this.#outlet.whenDrained(once);
    this.copy?.whenDrained(once);
  }
}
