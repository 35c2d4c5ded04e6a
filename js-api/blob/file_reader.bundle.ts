// https://w3c.github.io/FileAPI/#APIASynch
import { findEncoding, TextDecoder } from "../encoding/text_decoder.ts";
import { DOMException } from "../errors/dom_exception.ts";
import { defineEventHandlers, dispatchTrusted, EventTarget } from "../events/event_target.ts";
import { native } from "../native.ts";
import { setImmediate } from "../timers/timers.ts";
import { defineConstants, defineInterface, toDomString } from "../webidl.ts";
import { type Blob, bytesOfBlob, isBlob } from "./blob.bundle.ts";
import { ProgressEvent } from "./progress_event.bundle.ts";

enum State {
  Empty,
  Loading,
  Done,
}

type Result = string | ArrayBuffer;

/** https://encoding.spec.whatwg.org/#bom-sniff */
function sniff([first, second, third]: Uint8Array): string | undefined {
  if (first === 0xef && second === 0xbb && third === 0xbf) return "utf-8";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  return first === 0xff && second === 0xfe ? "utf-16le" : undefined;
}

function toText(bytes: Uint8Array, type: string, label: string): string {
  const charset = /; *charset="?([^";]*)/.exec(type)?.[1] ?? "";
  return new TextDecoder(sniff(bytes) ?? (findEncoding(label) ?? findEncoding(charset))?.name).decode(bytes);
}

export class FileReader extends EventTarget {
  #state = State.Empty;
  #result: Result | null = null;
  #error: unknown = null;
  /** Counts reads and aborts, so that the tasks of an earlier read do nothing. */
  #turn = 0;

  get readyState(): number {
    return this.#state;
  }

  get result(): Result | null {
    return this.#result;
  }

  get error(): unknown {
    return this.#error;
  }

  readAsArrayBuffer(blob: unknown): void {
    this.#read(blob, (bytes) => new Uint8Array(bytes).buffer);
  }

  readAsBinaryString(blob: unknown): void {
    this.#read(blob, (bytes) => native.latin1ToString(bytes));
  }

  readAsText(blob: unknown, encoding: unknown = ""): void {
    const label = toDomString(encoding);
    this.#read(blob, (bytes, { type }) => toText(bytes, type, label));
  }

  readAsDataURL(blob: unknown): void {
    this.#read(blob, (bytes, { type }) => `data:${type || "application/octet-stream"};base64,${bytes.toBase64()}`);
  }

  abort(): void {
    this.#result = null;
    if (this.#state !== State.Loading) return;
    this.#state = State.Done;
    this.#turn++;
    this.#fire("abort", 0, 0);
    if (this.readyState !== State.Loading) this.#fire("loadend", 0, 0);
  }

  #fire(type: string, loaded: number, total: number): void {
    dispatchTrusted(this, new ProgressEvent(type, { lengthComputable: total > 0, loaded, total }));
  }

  #read(blob: unknown, convert: (bytes: Uint8Array, blob: Blob) => Result): void {
    if (!isBlob(blob)) throw new TypeError("A FileReader reads a Blob");
    if (this.#state === State.Loading) throw new DOMException("The FileReader is already reading", "InvalidStateError");
    this.#state = State.Loading;
    this.#result = this.#error = null;
    const turn = ++this.#turn;
    const queue = (task: () => void) => setImmediate(() => this.#turn === turn && task());
    const { size } = blob;
    queue(() => this.#fire("loadstart", 0, size));
    if (size > 0) queue(() => this.#fire("progress", size, size));
    queue(() => {
      this.#state = State.Done;
      try {
        this.#result = convert(bytesOfBlob(blob), blob);
      } catch (error) {
        this.#error = error;
      }
      this.#fire(this.#result === null ? "error" : "load", size, size);
    });
    // A task of its own, so that what awaits `load` runs first.
    queue(() => this.#fire("loadend", size, size));
  }
}

defineEventHandlers(FileReader.prototype, "loadstart", "progress", "load", "abort", "error", "loadend");
defineInterface({ FileReader }, ["readyState", "result", "error"]);
defineConstants(FileReader, { EMPTY: State.Empty, LOADING: State.Loading, DONE: State.Done });
