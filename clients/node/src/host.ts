import { AsyncResource } from "node:async_hooks";
import { inspect, types } from "node:util";
import { decode } from "./decode.ts";
import { encode } from "./encode.ts";
import { HostError } from "./errors.ts";
import { Fetches, fromResponse, type RequestRecord, toRequest } from "./fetch.ts";
import { type Entries, native } from "./native.ts";
import type { Begin } from "./operations.ts";
import { commonRecord, entriesOf } from "./options.ts";
import type { Parcel } from "./tape.ts";
import type { HostFunction, LogLevel, ModuleLoader, SandboxOptions } from "./types.ts";

/** One host call. */
interface Question {
  ticket: number;
  isBlocking: boolean;
  maxBytes: number;
}

const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === "function";

/** Its own, without those that cannot cross. Its `cause` is not for the script. */
function encodeFields(error: HostError, maxBytes: number): Parcel | null {
  const fields: Entries<unknown> = [];
  for (const key of Object.keys(error)) {
    if (["name", "message", "stack", "cause"].includes(key)) continue;
    try {
      const value: unknown = Reflect.get(error, key);
      encode(value, maxBytes);
      fields.push([key, value]);
    } catch {}
  }
  try {
    return fields.length === 0 ? null : encode(Object.fromEntries(fields), maxBytes);
  } catch {
    return null;
  }
}

function fail({ ticket, maxBytes }: Question, error: unknown): void {
  if (!(error instanceof HostError)) return native.answerError(ticket, [error]);
  native.answerError(ticket, [error], String(error.name), String(error.message), encodeFields(error, maxBytes));
}

type Give<T> = (question: Question, value: T) => void;

function giveOrFail<T>(question: Question, give: Give<T>, value: T): void {
  try {
    give(question, value);
  } catch (error) {
    fail(question, error);
  }
}

/** Has `give` answer once the sandbox has read enough of its earlier answers. */
function whenRoom<T>(question: Question, give: Give<T>, value: T): void {
  if (native.hasRoom(question.ticket)) giveOrFail(question, give, value);
  else native.onRoom(question.ticket, giveOrFail.bind(undefined, question, give as Give<unknown>, value));
}

function cannotWait(what: string): HostError {
  const error = new HostError(`${what} is asynchronous, and a blocking call cannot wait for it: use run, load or call`);
  return Object.assign(error, { name: "TypeError" });
}

/** Answers with what `produce` gives: at once, or when its promise has settled. */
function answer<T>(question: Question, what: string, produce: () => T | PromiseLike<T>, send: Give<T>): void {
  try {
    const result = produce();
    if (!isThenable(result)) return send(question, result as T);
    if (question.isBlocking) fail(question, cannotWait(what));
    Promise.resolve(result as PromiseLike<T>).then(
      (value) => whenRoom(question, send, value),
      (error) => whenRoom(question, fail, error),
    );
  } catch (error) {
    fail(question, error);
  }
}

function sendValue({ ticket, maxBytes }: Question, value: unknown): void {
  native.answerValue(ticket, encode(value, maxBytes));
}

function sendModule({ ticket }: Question, source: unknown): void {
  if (typeof (source ?? "") !== "string") throw new TypeError("the option modules must give a string or undefined");
  native.answerModule(ticket, (source as string | null) ?? undefined);
}

function warnOfLogger(error: unknown): void {
  process.emitWarning("A sandbox's onLog threw an exception", { type: "BulkheadWarning", detail: inspect(error) });
}

/** A call in progress. Its host calls run in its caller's async context, and so see its AsyncLocalStorage. */
class Caller extends AsyncResource {
  /** Made by its first `fetch`. */
  fetches: Fetches | undefined;
  isOver = false;
  next: Caller | undefined;

  constructor() {
    super("BULKHEAD");
  }
}

/** Serves one sandbox. addon/host.cc calls its methods, which must not throw. */
export class HostCallbacks {
  readonly #object: object | undefined;
  readonly #functions: Entries<HostFunction>;
  readonly #loadModule: ModuleLoader | undefined;
  readonly #fetch: SandboxOptions["fetch"];
  readonly #onLog: SandboxOptions["onLog"];
  /** The ends of a queue, in the order of their calls. The first is the one that runs. */
  #first: Caller | undefined;
  #last: Caller | undefined;

  private constructor(options: SandboxOptions) {
    this.#object = options.host;
    this.#functions = entriesOf(options.host) ?? [];
    this.#loadModule = typeof options.modules === "function" ? options.modules : undefined;
    this.#fetch = options.fetch;
    this.#onLog = options.onLog;
  }

  /** A sandbox's options in the form that addon/records.cc reads, with a host if it needs one. */
  static recordOf(options: SandboxOptions): { host?: HostCallbacks } {
    const { modules, fetch, onLog } = options;
    const hasLoadModule = typeof modules === "function";
    const record = Object.assign(commonRecord(options), { modules: hasLoadModule ? undefined : entriesOf(modules) });
    if (!(options.host || hasLoadModule || fetch || onLog)) return record as object;
    const host = new HostCallbacks(options);
    const functions = host.#functions.map(([name, body]) => [name, types.isAsyncFunction(body)]);
    return Object.assign(record, { host, functions, hasLoadModule, hasFetch: Boolean(fetch), hasLog: Boolean(onLog) });
  }

  /** Wraps a call that does not block, so that its host calls know whose they are. */
  serving<T>(begin: Begin<T>): Begin<T> {
    return (done, stop) => {
      const caller = new Caller();
      const started = begin((result) => {
        this.#leave(caller);
        done?.(result);
        caller.fetches?.abort();
      }, stop);
      if (!caller.isOver) this.#enter(caller);
      return started;
    };
  }

  #enter(caller: Caller): void {
    if (this.#last === undefined) this.#first = caller;
    else this.#last.next = caller;
    this.#last = caller;
  }

  #leave(caller: Caller): void {
    caller.isOver = true;
    while (this.#first?.isOver) {
      const { next } = this.#first;
      // A promise of a host function's may keep it, and must not keep all that came after.
      this.#first.next = undefined;
      this.#first = next;
    }
    if (this.#first === undefined) this.#last = undefined;
  }

  #forCaller(isBlocking: boolean, body: (caller?: Caller) => void): void {
    const caller = isBlocking ? undefined : this.#first;
    if (caller === undefined) body();
    else caller.runInAsyncScope(body, undefined, caller);
  }

  call(ticket: number, isBlocking: boolean, maxBytes: number, index: number, parcel: Parcel): void {
    const [name, body] = this.#functions[index] as [string, HostFunction];
    const question = { ticket, isBlocking, maxBytes };
    let args: unknown[];
    try {
      args = decode(parcel) as unknown[];
    } catch (error) {
      return native.answerError(ticket, [error], "DataCloneError", (error as Error).message, null);
    }
    // It is not started, since the script will be told that it failed.
    if (isBlocking && types.isAsyncFunction(body)) return fail(question, cannotWait(`host.${name}`));
    const produce = () => {
      if (!Array.isArray(args) || args.length > 0xffff) throw new HostError("the arguments are no list, or too many");
      return Reflect.apply(body, this.#object, args);
    };
    this.#forCaller(isBlocking, () => answer(question, `host.${name}`, produce, sendValue));
  }

  loadModule(ticket: number, isBlocking: boolean, maxBytes: number, name: string): void {
    const produce = () => this.#loadModule?.call(undefined, name);
    this.#forCaller(isBlocking, () =>
      answer({ ticket, isBlocking, maxBytes }, "the modules function", produce, sendModule),
    );
  }

  fetch(ticket: number, isBlocking: boolean, maxBytes: number, request: RequestRecord): void {
    const question = { ticket, isBlocking, maxBytes };
    if (isBlocking) return fail(question, cannotWait("fetch"));
    this.#forCaller(false, (caller = new Caller()) => {
      caller.fetches ??= new Fetches(maxBytes);
      const { fetches } = caller;
      const produce = async () => {
        try {
          const response = await this.#fetch?.call(undefined, toRequest(request, fetches.signal));
          return await fromResponse(response as Response, (body) => fetches.read(ticket, body));
        } catch (error) {
          fetches.release(ticket);
          throw error;
        }
      };
      answer(question, "fetch", produce, (_, response) => {
        fetches.release(ticket);
        native.answerFetch(ticket, response);
      });
    });
  }

  log(level: LogLevel, text: string): void {
    this.#forCaller(false, () => {
      try {
        const result: unknown = this.#onLog?.call(undefined, level, text);
        if (isThenable(result)) result.then(undefined, warnOfLogger);
      } catch (error) {
        warnOfLogger(error);
      }
    });
  }
}
