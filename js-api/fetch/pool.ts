// fetch's connections: https://fetch.spec.whatwg.org/#connections
import { type Head, type MessageHandler, MessageReader } from "../http/messages.bundle.ts";
import { Connection, NetTimer, type Receiver } from "../net/sockets.bundle.ts";
import type { URL } from "../url/url.ts";

const MAX_HEAD_BYTES = 64 * 1024;
/** Further requests wait their turn, so that a large batch does not run into the tab's limit on sockets. */
const MAX_LINES_TO_ORIGIN = 1024;
const LONGEST_SILENCE_MS = 300_000;
/** Below the five seconds after which many servers hang up. */
const LONGEST_IDLE_MS = 4000;

/** One request's use of a line. */
export interface User extends Pick<MessageHandler, "onHead" | "onBody" | "onMessageEnd"> {
  onLine(line: Line): void;
  onLost(cause: Error): void;
}

const closedEarly = () => Object.assign(new Error("the server closed the connection"), { code: "ECONNRESET" });
const silent = () => Object.assign(new Error("the server was silent for five minutes"), { code: "ETIMEDOUT" });

/** A connection that carries one request after another. An idle one does not keep the loop alive. */
export class Line implements Receiver, MessageHandler {
  readonly connection: Connection;
  readonly reader = new MessageReader(false, MAX_HEAD_BYTES, this);
  isReused = false;
  readonly #origin: Origin;
  readonly #idleTimer = new NetTimer(() => this.close());
  #user: User | undefined;
  #closed = false;

  constructor(origin: Origin, url: URL) {
    this.#origin = origin;
    this.connection = Connection.openFor(url, url.protocol === "https:");
    this.connection.receiver = this;
    this.connection.setReading(true);
    this.connection.setIdleTimeout(LONGEST_SILENCE_MS, () => this.reader.hasBytesLeft || this.onError(silent()));
  }

  lend(user: User): void {
    this.#user = user;
    this.#idleTimer.set(0);
    this.connection.setReferenced(true);
    user.onLine(this);
  }

  /** Whether an idle line can still be used. If not, it must be closed. */
  checkFresh(): boolean {
    return !this.#idleTimer.isOverdue && this.connection.checkQuiet();
  }

  /** Closes it, and gives its user a new one. */
  replace(): void {
    this.#origin.open(this.#user as User);
    this.close();
  }

  /** After a whole exchange. */
  giveBack(idleAllowanceMs: number): void {
    if (this.reader.hasBytesLeft || idleAllowanceMs <= 0) {
      this.close();
      return;
    }
    this.#user = undefined;
    this.isReused = true;
    this.reader.resume();
    this.#idleTimer.set(Math.min(idleAllowanceMs, LONGEST_IDLE_MS));
    this.connection.setReferenced(false);
    this.#origin.offer(this);
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#user = undefined;
    this.reader.close();
    this.connection.close();
    this.#idleTimer.close();
    this.#origin.forget(this);
  }

  onConnect(): void {
    this.connection.setNoDelay(true);
  }

  onData(bytes: Uint8Array, length: number): void {
    if (this.#user) this.reader.feed(bytes, length);
    else this.close();
  }

  onEnd(): void {
    this.reader.finish(() => this.onError(closedEarly()));
  }

  onError(error: Error): void {
    this.#user?.onLost(error);
    this.close();
  }

  onMalformed(error: Error & { code: string }): void {
    this.onError(error.code === "HPE_INVALID_EOF_STATE" ? closedEarly() : error);
  }

  onHead(head: Head): void {
    this.#user?.onHead(head);
  }

  onBody(buffer: ArrayBuffer): void {
    this.#user?.onBody(buffer);
  }

  onMessageEnd(trailers: string[], keepAlive: boolean): void {
    this.#user?.onMessageEnd(trailers, keepAlive);
  }

  setReading(reading: boolean): void {
    this.connection.setReading(reading);
    this.#origin.noteStalled(this, !reading);
  }
}

const origins = new Map<string, Origin>();

export class Origin {
  readonly #key: string;
  readonly #url: URL;
  readonly #idle: Line[] = [];
  readonly #waiting = new Set<User>();
  /** Their responses may never be read, so nobody is made to wait for them. */
  readonly #stalled = new Set<Line>();
  #lineCount = 0;

  private constructor(key: string, url: URL) {
    this.#key = key;
    this.#url = url;
    origins.set(key, this);
  }

  static of(url: URL): Origin {
    const key = url.protocol + url.host;
    return origins.get(key) ?? new Origin(key, url);
  }

  request(user: User): void {
    const stale: Line[] = [];
    let line = this.#idle.pop();
    for (; line && !line.checkFresh(); line = this.#idle.pop()) stale.push(line);
    if (line) line.lend(user);
    else if (stale.length > 0 || this.#hasRoom()) this.open(user);
    else this.#waiting.add(user);
    // Last, because an origin is forgotten with its last line.
    for (const each of stale) each.close();
  }

  open(user: User): void {
    this.#lineCount++;
    new Line(this, this.#url).lend(user);
  }

  withdraw(user: User): void {
    this.#waiting.delete(user);
  }

  offer(line: Line): void {
    this.#idle.push(line);
    this.#serveNext();
  }

  noteStalled(line: Line, stalled: boolean): void {
    if (stalled) this.#stalled.add(line);
    else this.#stalled.delete(line);
    this.#serveNext();
  }

  forget(line: Line): void {
    this.#stalled.delete(line);
    if (this.#idle.includes(line)) this.#idle.splice(this.#idle.indexOf(line), 1);
    this.#lineCount--;
    this.#serveNext();
    if (this.#lineCount === 0) origins.delete(this.#key);
  }

  #hasRoom(): boolean {
    return this.#lineCount - this.#stalled.size < MAX_LINES_TO_ORIGIN;
  }

  #serveNext(): void {
    if (this.#idle.length === 0 && !this.#hasRoom()) return;
    const next = this.#waiting.values().next().value;
    if (!next) return;
    this.#waiting.delete(next);
    this.request(next);
  }
}
