// https://w3c.github.io/webcrypto/#crypto-interface
import { DOMException } from "../errors/dom_exception.ts";
import { QuotaExceededError } from "../errors/quota_exceeded.bundle.ts";
import { loadBundle } from "../lazy/lazy.ts";
import { native } from "../native.ts";
import { randomUuid } from "../random/uuid.ts";
import { defineInterface, INTERNAL, PlatformObject, requireInternal } from "../webidl.ts";
import type { SubtleCrypto } from "./subtle.bundle.ts";

const MOST_RANDOM_BYTES = 65536;

export class Crypto extends PlatformObject {
  #subtle: SubtleCrypto | undefined;

  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
  }

  get subtle(): SubtleCrypto {
    this.#subtle ??= loadBundle<typeof import("./subtle.bundle.ts")>("subtle").subtle;
    return this.#subtle;
  }

  getRandomValues(array: unknown): ArrayBufferView {
    if (!ArrayBuffer.isView(array)) throw new TypeError("getRandomValues needs a typed array");
    if (!native.isTypedArray(array) || array[Symbol.toStringTag].startsWith("Float")) {
      throw new DOMException("getRandomValues needs an array of integers", "TypeMismatchError");
    }
    if (array.byteLength > MOST_RANDOM_BYTES) {
      throw new QuotaExceededError(`getRandomValues gives at most ${MOST_RANDOM_BYTES} bytes at a time`);
    }
    native.fillRandom(array);
    return array;
  }

  randomUUID(): string {
    return randomUuid();
  }
}

defineInterface({ Crypto });

export const crypto = new Crypto(INTERNAL);
