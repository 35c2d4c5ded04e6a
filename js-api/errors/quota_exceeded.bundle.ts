// https://webidl.spec.whatwg.org/#quotaexceedederror
import { defineSerializable } from "../clone/clone.ts";
import { defineInterface, toDictionary } from "../webidl.ts";
import { DOMException } from "./dom_exception.ts";

function toAmount(value: unknown, what: string): number | null {
  if (value === undefined) return null;
  const amount = +(value as number);
  if (!Number.isFinite(amount)) throw new TypeError(`${what} must be a finite number`);
  if (amount < 0) throw new RangeError(`${what} cannot be negative`);
  return amount;
}

export class QuotaExceededError extends DOMException {
  readonly #quota: number | null;
  readonly #requested: number | null;

  constructor(message: unknown = "", options: unknown = undefined) {
    super(message, "QuotaExceededError");
    const { quota, requested } = toDictionary(options, "The options");
    this.#quota = toAmount(quota, "quota");
    this.#requested = toAmount(requested, "requested");
    if (this.#quota !== null && this.#requested !== null && this.#requested < this.#quota) {
      throw new RangeError("requested cannot be less than quota");
    }
  }

  get quota(): number | null {
    return this.#quota;
  }

  get requested(): number | null {
    return this.#requested;
  }
}

defineInterface({ QuotaExceededError });

defineSerializable("QuotaExceededError", {
  type: QuotaExceededError,
  describe: ({ message, stack, quota, requested }) => ({
    message,
    stack: `${stack}`,
    quota: quota ?? undefined,
    requested: requested ?? undefined,
  }),
  revive: ({ message, stack, ...options }) => Object.assign(new QuotaExceededError(message, options), { stack }),
});
