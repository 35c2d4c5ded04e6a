// https://html.spec.whatwg.org/multipage/server-sent-events.html#event-stream-interpretation
import { TextDecoder } from "../encoding/text_decoder.ts";

export interface ServerEvent {
  type: string;
  data: string;
  id: string;
}

/** What outlasts a connection. */
export interface StreamState {
  lastEventId: string;
  retryMs: number;
}

/** In characters, with the line that is unfinished. */
const LARGEST_EVENT = 128 * 2 ** 20;

/** Reads one response. */
export class EventParser {
  readonly #state: StreamState;
  readonly #decoder = new TextDecoder();
  #line = "";
  #endsInReturn = false;
  #type = "";
  #data = "";
  #id: string;

  constructor(state: StreamState) {
    this.#state = state;
    this.#id = state.lastEventId;
  }

  /** Returns the events that the bytes complete. Throws a RangeError if one is too large. */
  feed(bytes: Uint8Array): ServerEvent[] {
    const text = this.#decoder.decode(bytes, { stream: true });
    const lines = text.slice(this.#endsInReturn && text.startsWith("\n") ? 1 : 0).split(/\r\n?|\n/);
    if (text !== "") this.#endsInReturn = text.endsWith("\r");
    lines[0] = this.#line + lines[0];
    this.#line = lines.pop() as string;
    const events = lines.flatMap((line) => (line === "" ? this.#endEvent() : this.#takeField(line)));
    if (this.#line.length + this.#data.length > LARGEST_EVENT) throw new RangeError("an event has more than 128 MiB");
    return events;
  }

  #takeField(line: string): [] {
    const colon = line.includes(":") ? line.indexOf(":") : line.length;
    const name = line.slice(0, colon);
    const value = line.slice(colon + (line[colon + 1] === " " ? 2 : 1));
    if (name === "data") this.#data += `${value}\n`;
    else if (name === "event") this.#type = value;
    else if (name === "id" && !value.includes("\0")) this.#id = value;
    else if (name === "retry" && /^\d+$/.test(value)) this.#state.retryMs = Number(value);
    return [];
  }

  #endEvent(): ServerEvent[] {
    const event = { type: this.#type || "message", data: this.#data.slice(0, -1), id: this.#id };
    const hasData = this.#data !== "";
    this.#state.lastEventId = this.#id;
    this.#type = this.#data = "";
    return hasData ? [event] : [];
  }
}
