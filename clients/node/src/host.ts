import { types } from "node:util";
import { answer, cannotWait, fail, isThenable, sendModule, warnOfLogger } from "./answers.ts";
import { Borrowing, type CallLink, Parts } from "./borrowing.ts";
import { Caller, currentQuestion, type Question } from "./callers.ts";
import { decode } from "./decode.ts";
import { HostError, SandboxError } from "./errors.ts";
import { type Answer, fromResponse, toRequest } from "./fetch.ts";
import { Lending } from "./lending.ts";
import { type Call, type Callable, type Done, type Handle, native } from "./native.ts";
import { perform } from "./operations.ts";
import { commonRecord, entriesOf } from "./options.ts";
import type { FrameKind } from "./shared/frame.capnp.ts";
import type { LentStream } from "./shared/lent_stream.ts";
import type { Parcel } from "./tape.ts";
import type { HostFunction, HostFunctions, LogLevel, ModuleLoader, SandboxOptions, Usage } from "./types.ts";

/** As in clients/cpp/core/core.h. */
const Callee = { function: 0, lentFunction: 1, lentStream: 2, fetch: 3 } as const;

/** A string says why it is past a limit. */
export type Result = Parcel | string;

interface Listed {
  /** With a NUL after the name of each group. */
  path: string;
  label: string;
  body: HostFunction;
  group: object;
}

function listFunctions(group: HostFunctions, prefix = ""): Listed[] {
  return (entriesOf(group) ?? []).flatMap(([name, body]) => {
    if (typeof body !== "function") return listFunctions(body, `${prefix}${name}\0`);
    return { path: prefix + name, label: `host.${prefix.replaceAll("\0", ".")}${name}`, body, group };
  });
}

/**
 * The host's side of one sandbox, template or program. addon/host.cc calls the methods for what the script asks, which
 * must not throw.
 */
export class Host {
  /** Held here, so that it lives as long as its functions and streams do. */
  sandbox: Handle<"sandbox"> | undefined;
  readonly #functions: Listed[];
  readonly #loadModule: ModuleLoader | undefined;
  readonly #fetch: SandboxOptions["fetch"];
  readonly #onLog: SandboxOptions["onLog"];
  readonly #hasCallbacks: boolean;
  readonly #lending = new Lending();
  readonly #borrowing = new Borrowing();
  /** For what belongs to no open call. */
  readonly #life = new Caller();
  /** By tag. A blocking call gets one only when that is needed. */
  readonly #callers = new Map<number, Caller>();
  #lastTag = 0;

  private constructor({ host, modules, fetch, onLog }: SandboxOptions) {
    this.#functions = host ? listFunctions(host) : [];
    this.#loadModule = typeof modules === "function" ? modules : undefined;
    this.#fetch = fetch;
    this.#onLog = onLog;
    this.#hasCallbacks = Boolean(host || this.#loadModule || fetch || onLog);
  }

  /** The options in the form that addon/records.cc reads. */
  static recordOf(options: SandboxOptions): { host: Host } {
    const host = new Host(options);
    const { modules, fetch, onLog } = options;
    return Object.assign(commonRecord(options), {
      host,
      modules: typeof modules === "function" ? undefined : entriesOf(modules),
      functions: host.#functions.map(({ path, body }) => [path, types.isAsyncFunction(body)]),
      hasLoadModule: typeof modules === "function",
      hasFetch: Boolean(fetch),
      hasLog: Boolean(onLog),
    });
  }

  // Calls

  /** `value` is the array of arguments, an object of globals, or undefined. */
  begin(
    target: Callable,
    call: Call | FrameKind | string,
    value: object | undefined,
    maxBytes: number,
    done: Done<Result>,
  ): Result | SandboxError {
    const parcel = value === undefined ? null : this.#lending.encode(value, maxBytes, Array.isArray(value));
    const origin = currentQuestion.getStore()?.ticket ?? 0;
    if (!this.#hasCallbacks && this.#lending.size === 0) return native.call(target, call, parcel, 0, origin, done);

    this.#lastTag = (this.#lastTag % 2 ** 30) + 1;
    const tag = this.#lastTag;
    const onResult =
      done &&
      ((result: Result | SandboxError) => {
        done(result);
        this.#leave(tag, result);
      });
    if (done) this.#callers.set(tag, new Caller());
    let result: Result | SandboxError;
    try {
      result = native.call(target, call, parcel, tag, origin, onResult);
    } catch (error) {
      this.#leave(tag, undefined);
      for (const link of parcel?.loans ?? []) this.#lending.release(Math.abs(link));
      throw error;
    }
    // Not at once, since a listener could make a call before the result has been read.
    if (!done && this.#callers.has(tag)) queueMicrotask(() => this.#leave(tag, result));
    return result;
  }

  #leave(tag: number, result: unknown): void {
    const caller = this.#callers.get(tag);
    this.#callers.delete(tag);
    caller?.end(result instanceof SandboxError);
  }

  /** Must come before the next call of the addon. */
  read(result: Result): unknown {
    if (typeof result === "string") throw new Error(result);
    return result?.links ? this.#borrowing.decode(result, this.#callLink) : decode(result);
  }

  /** For a promise's result. */
  readonly finish = (result: Result): unknown => {
    try {
      return this.read(result);
    } catch (error) {
      const { sandbox } = this;
      const usage = sandbox && perform<Usage>((done) => native.usage(sandbox, done));
      return Promise.resolve(usage).then((known) => Promise.reject(unreadable(error, known)));
    }
  };

  readonly #callLink: CallLink = (link, kind, args) =>
    perform(
      (done) => this.begin(link, kind, args, args ? native.maxValueBytes(link, undefined) : 0, done),
      undefined,
      this.finish,
    );

  // What the script asks

  #callerOf(tag: number): Caller {
    if (tag === 0) return this.#life;
    if (!this.#callers.has(tag)) this.#callers.set(tag, new Caller());
    return this.#callers.get(tag) as Caller;
  }

  readonly #sendValue = ({ ticket, maxBytes }: Question, value: unknown): void => {
    this.#send(ticket, this.#lending.encode(value, maxBytes));
  };

  #send(ticket: number, parcel: Parcel): void {
    try {
      native.answerValue(ticket, parcel);
    } catch (error) {
      for (const link of parcel?.loans ?? []) this.#lending.release(Math.abs(link));
      throw error;
    }
  }

  /** `callee` is four times the index, plus the kind. */
  call(ticket: number, isBlocking: boolean, maxBytes: number, tag: number, callee: number, parcel: Parcel): void {
    const kind = callee % 4;
    const index = (callee - kind) / 4;
    let args: unknown;
    try {
      args = kind === Callee.fetch ? new Parts(parcel ?? [], this.#callLink) : this.read(parcel);
    } catch (error) {
      return native.answerError(ticket, [error], "DataCloneError", (error as Error).message, null);
    }
    const question = { ticket, isBlocking, maxBytes, caller: this.#callerOf(tag) };
    question.caller.run(() => {
      if (kind === Callee.fetch) return this.#serveFetch(question, args as Parts);
      if (kind === Callee.lentStream) return this.#pull(question, this.#lending.get(index) as LentStream);
      const {
        label = "an exposed function",
        body = this.#lending.get(index) as HostFunction,
        group,
      } = kind === Callee.function ? (this.#functions[index] as Listed) : {};
      // It is not started, since the script will be told that it failed.
      if (isBlocking && types.isAsyncFunction(body)) return fail(question, cannotWait(label));
      const produce = () => {
        if (!Array.isArray(args) || args.length > 0xffff) throw new HostError("the arguments are no list, or too many");
        return Reflect.apply(body, group, args);
      };
      answer(question, label, produce, this.#sendValue);
    });
  }

  #pull(question: Question, stream: LentStream): void {
    if (question.isBlocking) fail(question, cannotWait("a stream of the host's"));
    else answer(question, "a stream", () => stream.pull(question.maxBytes), this.#sendValue);
  }

  #serveFetch(question: Question, parts: Parts): void {
    if (question.isBlocking) return fail(question, cannotWait("fetch"));
    const { ticket, maxBytes, caller } = question;
    const abort = new AbortController();
    native.whenAbandoned(ticket, () => abort.abort());
    const owners = [caller, this.#life];
    for (const owner of owners) owner.fetches = (owner.fetches ?? new Set()).add(abort);
    const produce = async () => {
      try {
        return await fromResponse(
          (await this.#fetch?.call(undefined, toRequest(parts, abort.signal))) as Response,
          maxBytes,
          abort,
        );
      } finally {
        for (const owner of owners) owner.fetches?.delete(abort);
      }
    };
    answer<Answer>(question, "fetch", produce, (_, [head, body]) =>
      this.#send(ticket, this.#lending.encodeResponse(head, body, maxBytes)),
    );
  }

  loadModule(ticket: number, isBlocking: boolean, maxBytes: number, tag: number, name: string): void {
    const caller = this.#callerOf(tag);
    const produce = () => this.#loadModule?.call(undefined, name);
    caller.run(() => answer({ ticket, isBlocking, maxBytes, caller }, "the modules function", produce, sendModule));
  }

  log(tag: number, level: LogLevel, text: string): void {
    this.#callerOf(tag).run(() => {
      try {
        const result: unknown = this.#onLog?.call(undefined, level, text);
        if (isThenable(result)) result.then(undefined, warnOfLogger);
      } catch (error) {
        warnOfLogger(error);
      }
    });
  }

  release(link: number): void {
    this.#lending.release(link);
  }

  end(): void {
    this.#lending.end();
    this.#life.end(true);
  }
}

export function unreadable(error: unknown, usage: Usage | undefined): SandboxError {
  const message = `the result cannot be cloned: ${(error as Error).message}`;
  return new SandboxError({ reason: "error", name: "DataCloneError", message, usage });
}
