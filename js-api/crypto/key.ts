// https://w3c.github.io/webcrypto/#cryptokey-interface
import { native } from "../native.ts";
import { type Dictionary, defineInterface, isObject, PlatformObject, requireInternal } from "../webidl.ts";
import type { KeyHandle } from "./openssl.ts";

export const USAGES = [
  "encrypt",
  "decrypt",
  "sign",
  "verify",
  "deriveKey",
  "deriveBits",
  "wrapKey",
  "unwrapKey",
] as const;
export type Usage = (typeof USAGES)[number];

/** A CryptoKey's internal slots. */
export interface Key {
  readonly type: "secret" | "public" | "private";
  readonly extractable: boolean;
  readonly algorithm: Dictionary & { readonly name: string };
  readonly usages: readonly Usage[];
  readonly material: Uint8Array | KeyHandle;
}

/** A key reaches only the algorithm that made it, which knows its kind. */
export const secretOf = (key: Key) => key.material as Uint8Array;
export const handleOf = (key: Key) => key.material as KeyHandle;

export let toKey: (value: unknown, what: string) => Key;

export class CryptoKey extends PlatformObject {
  readonly #key: Key;
  /** Copies, since a script may change them. */
  #algorithm: object | undefined;
  #usages: Usage[] | undefined;

  constructor(internal: unknown = undefined, key: Key | undefined = undefined) {
    requireInternal(internal);
    super();
    this.#key = key as Key;
  }

  get type(): string {
    return this.#key.type;
  }

  get extractable(): boolean {
    return this.#key.extractable;
  }

  get algorithm(): object {
    this.#algorithm ??= native.clone(this.#key.algorithm);
    return this.#algorithm;
  }

  get usages(): Usage[] {
    this.#usages ??= [...this.#key.usages];
    return this.#usages;
  }

  static {
    toKey = (value, what) => {
      if (!isObject(value) || !(#key in value)) throw new TypeError(`${what} must be a CryptoKey`);
      return value.#key;
    };
  }
}

defineInterface({ CryptoKey }, ["type", "extractable", "algorithm", "usages"]);
