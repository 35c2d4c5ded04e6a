// https://w3c.github.io/web-locks/#api
import { DOMException } from "../errors/dom_exception.ts";
import { type AbortSignal, followSignal } from "../events/abort.ts";
import { setImmediate } from "../timers/timers.ts";
import {
  defineInterface,
  INTERNAL,
  PlatformObject,
  requireArguments,
  requireFunction,
  requireInternal,
  toDictionary,
  toDomString,
  toEnum,
} from "../webidl.ts";
import { type LockMode, LockRequest, queryLocks } from "./requests.ts";

const MODES = ["exclusive", "shared"] as const;

const stolen = () => new DOMException("The lock was stolen by another request", "AbortError");

export class Lock extends PlatformObject {
  readonly #name: string;
  readonly #mode: LockMode;

  constructor(key: unknown = undefined, name = "", mode: LockMode = "exclusive") {
    requireInternal(key);
    super();
    this.#name = name;
    this.#mode = mode;
  }

  get name(): string {
    return this.#name;
  }

  get mode(): LockMode {
    return this.#mode;
  }
}

function refuse(why: string): never {
  throw new DOMException(why, "NotSupportedError");
}

function request(resource: unknown, options: unknown, callback: unknown): Promise<unknown> {
  const name = toDomString(resource);
  const { ifAvailable, mode = "exclusive", signal, steal } = toDictionary(options, "A lock's options");
  const wanted = { ifAvailable: !!ifAvailable, mode: toEnum(mode, MODES, "mode"), steal: !!steal };
  // Throws unless it is a signal.
  if (signal !== undefined) followSignal(signal, () => {})?.();
  requireFunction(callback, "A lock's callback");
  if (name.startsWith("-")) refuse('A lock\'s name cannot start with "-"');
  if (steal && ifAvailable) refuse("A request cannot have both steal and ifAvailable");
  if (steal && wanted.mode === "shared") refuse("Only an exclusive lock can steal");
  if (signal !== undefined && (steal || ifAvailable))
    refuse("A request with steal or ifAvailable cannot have a signal");
  (signal as AbortSignal | undefined)?.throwIfAborted();

  const onAnswer = (isGranted: boolean) => {
    unfollow?.();
    return callback(isGranted ? new Lock(INTERNAL, name, wanted.mode) : null);
  };
  const made = new LockRequest(name, wanted, onAnswer, stolen);
  const unfollow =
    signal === undefined ? undefined : followSignal(signal, () => made.abort((signal as AbortSignal).reason));
  return made.released;
}

export class LockManager extends PlatformObject {
  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
  }

  /** Throws, as a private method does, unless `this` is the manager. */
  #check(): void {}

  request(name: unknown, optionsOrCallback: unknown, callback: unknown = undefined): Promise<unknown> {
    try {
      this.#check();
      requireArguments(arguments.length, 2, "request");
      return arguments.length === 2
        ? request(name, undefined, optionsOrCallback)
        : request(name, optionsOrCallback, callback);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async query(): Promise<ReturnType<typeof queryLocks>> {
    this.#check();
    // In a later task, so that a script which asks again and again lets its own requests be granted.
    const snapshot = queryLocks();
    await new Promise((resolve) => setImmediate(resolve));
    return snapshot;
  }
}

defineInterface({ Lock }, ["name", "mode"]);
defineInterface({ LockManager });

export const locks = new LockManager(INTERNAL);
