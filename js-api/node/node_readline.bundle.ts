// https://nodejs.org/api/readline.html, for input that is no terminal: lines, prompts and questions, with no editing.
import { invalidArgType, nodeError } from "./node.bundle.ts";
import { EventEmitter, on } from "./node_events.bundle.ts";
import { StringDecoder } from "./node_string_decoder.bundle.ts";

interface Input extends EventEmitter {
  pause(): void;
  resume(): void;
}

interface Output {
  write(text: string): void;
}

interface Options {
  input: Input;
  output?: Output | undefined;
  prompt?: string;
}

export class Interface extends EventEmitter {
  readonly input: Input;
  readonly output: Output | undefined;
  readonly terminal = false;
  closed = false;
  #prompt: string;
  #unfinished = "";
  /** A chunk may end between the two characters of a CRLF. */
  #endedInReturn = false;
  #onAnswer: ((line: string) => void) | undefined;
  #lines: AsyncIterableIterator<string> | undefined;
  readonly #listeners: Record<string, (argument: never) => void>;

  constructor(inputOrOptions: Input | Options, output?: Output) {
    super();
    const options =
      "input" in Object(inputOrOptions) ? (inputOrOptions as Options) : { input: inputOrOptions as Input, output };
    if (typeof options.input?.on !== "function") throw invalidArgType("input", "a readable stream", options.input);
    this.input = options.input;
    this.output = options.output;
    this.#prompt = (options as Options).prompt ?? "> ";
    const decoder = Reflect.construct(StringDecoder, []) as { write(chunk: unknown): string; end(): string };
    this.#listeners = {
      data: (chunk) => this.#take(decoder.write(chunk)),
      error: (error) => this.emit("error", error),
      end: () => {
        const last = this.#unfinished + decoder.end();
        if (last !== "") this.#deliver(last);
        this.close();
      },
    };
    for (const [name, listener] of Object.entries(this.#listeners)) this.input.on(name, listener);
    this.input.resume();
  }

  #take(chunk: string): void {
    if (chunk === "") return;
    const lines = chunk.slice(this.#endedInReturn && chunk.startsWith("\n") ? 1 : 0).split(/\r\n|\r|\n/);
    this.#endedInReturn = chunk.endsWith("\r");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() as string;
    for (const line of lines) this.#deliver(line);
  }

  #deliver(line: string): void {
    const onAnswer = this.#onAnswer;
    this.#onAnswer = undefined;
    if (onAnswer) onAnswer(line);
    else this.emit("line", line);
  }

  /** The callback comes last, after any options. */
  question(query: string, ...rest: unknown[]): void {
    if (this.closed) throw nodeError(Error, "ERR_USE_AFTER_CLOSE", "readline was closed");
    this.#onAnswer ??= rest.at(-1) as (line: string) => void;
    this.output?.write(query);
    this.input.resume();
  }

  getPrompt(): string {
    return this.#prompt;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  prompt(): void {
    this.output?.write(this.#prompt);
    this.input.resume();
  }

  pause(): this {
    this.input.pause();
    return this;
  }

  resume(): this {
    this.input.resume();
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.input.pause();
    for (const [name, listener] of Object.entries(this.#listeners)) this.input.off(name, listener);
    this.emit("close");
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** One for the interface's life, since programs ask for it anew to get each next line. */
  [Symbol.asyncIterator](): AsyncIterableIterator<string> {
    if (this.#lines) return this.#lines;
    const events = on(this, "line", { close: ["close"] });
    this.#lines = (async function* () {
      for await (const [line] of events) yield line as string;
    })();
    return this.#lines;
  }
}

export const createInterface = (input: Input | Options, output?: Output): Interface => new Interface(input, output);
