// The other half of handle.h.
import { native } from "../native.ts";
import { NetEvent } from "../natives.capnp.ts";

export type ErrorFields = [code: string, detail: string, errno: number];

declare module "../native.ts" {
  interface Native {
    socketReadBuffer(): ArrayBuffer;
    setHandleListener(id: number, listener: (event: NetEvent, argument: never) => void): void;
    setHandleReferenced(id: number, referenced: boolean): void;
    closeHandle(id: number): void;
    addressOfHandle(id: number, remote: boolean): [address: string, port: number] | undefined;
    openNetTimer(): number;
    setNetTimer(id: number, delayMs: number): void;
    isNetTimerOverdue(id: number): boolean;
    openListener(host: string, port: number, backlog: number): number | ErrorFields;
    startAccepting(id: number): void;
    /** With TLS if there is a `serverName`. The settings are commands and values by turns. */
    openSocket(
      host: string,
      port: number,
      serverName?: string,
      sendsName?: boolean,
      verifies?: boolean,
      roots?: string,
      ...settings: string[]
    ): number;
    /** `before` and `after` are Latin-1. Returns the size of all three. */
    queueOnSocket(id: number, before: string, data: string | Uint8Array, after: string): number;
    flushSocket(id: number): boolean;
    awaitSocketDrain(id: number): void;
    endSocket(id: number): void;
    setSocketReading(id: number, reading: boolean): void;
    checkSocketQuiet(id: number): boolean;
    setSocketNoDelay(id: number, noDelay: boolean): void;
    setSocketKeepAlive(id: number, keepAlive: boolean, delaySeconds: number): void;
    ipVersionOf(text: string): 0 | 4 | 6;
    sizeAsUtf8(text: string): number;
  }
}

export interface Address {
  address: string;
  family: "IPv4" | "IPv6";
  port: number;
}

export interface SystemError extends Error {
  code: string;
}

/** An error as Node.js words it. `peer` is given for a failure to connect or listen. */
export function systemError([code, detail, errno]: ErrorFields, syscall: string, peer?: [string, number]): SystemError {
  const [host, port] = peer ?? [];
  const isLookup = syscall === "getaddrinfo";
  const place = peer && (isLookup ? host : `${host}:${port}`);
  const error = new Error([syscall, code, place].filter(Boolean).join(" ") + (detail && `: ${detail}`));
  const fields = peer && (isLookup ? { hostname: host } : { address: host, port });
  if (code === "EACCES" && detail) refusals.set(error, detail);
  return Object.assign(error, { errno, code, syscall }, fields);
}

/** From each error that stands for a missing grant, to the words that name its option. */
export const refusals = new WeakMap<object, string>();

export abstract class Handle {
  readonly id: number;
  #onClosed: (() => void) | undefined;

  constructor(id: number) {
    this.id = id;
    native.setHandleListener(id, (event, argument) => {
      if (event === NetEvent.Close) this.#onClosed?.();
      else this.onEvent(event, argument);
    });
  }

  protected abstract onEvent(event: NetEvent, argument: unknown): void;

  setReferenced(referenced: boolean): void {
    native.setHandleReferenced(this.id, referenced);
  }

  address(remote = false): Address | undefined {
    const found = native.addressOfHandle(this.id, remote);
    return found && { address: found[0], family: found[0].includes(":") ? "IPv6" : "IPv4", port: found[1] };
  }

  /** No event follows. `onClosed` runs in the close phase. */
  close(onClosed?: () => void): void {
    this.#onClosed ??= onClosed;
    native.closeHandle(this.id);
  }
}

const LONGEST_DELAY_MS = 2 ** 31 - 1;

/** A timer that never keeps the loop alive. */
export class NetTimer extends Handle {
  readonly #onRing: () => void;

  constructor(onRing: () => void) {
    super(native.openNetTimer());
    this.#onRing = onRing;
  }

  protected override onEvent(): void {
    this.#onRing();
  }

  /** Whether its time has come while the loop did not turn. */
  get isOverdue(): boolean {
    return native.isNetTimerOverdue(this.id);
  }

  /** Zero turns it off. */
  set(delayMs: number): void {
    native.setNetTimer(this.id, delayMs > 0 ? Math.min(Math.ceil(delayMs), LONGEST_DELAY_MS) : 0);
  }
}
