// https://w3c.github.io/webcrypto/#subtlecrypto-interface
import { defineSerializable } from "../clone/clone.ts";
import { decodeUtf8, encodeUtf8 } from "../encoding/utf8.ts";
import { native } from "../native.ts";
import { setImmediate } from "../timers/timers.ts";
import {
  defineInterface,
  INTERNAL,
  PlatformObject,
  requireArguments,
  requireInternal,
  toEnum,
  toSequence,
  toUnsharedBytes,
  toUnsigned,
} from "../webidl.ts";
import { AES } from "./aes.ts";
import {
  type Algorithm,
  finderOf,
  findHash,
  type Grant,
  KEY_FORMATS,
  type KeyData,
  type KeyFormat,
  type Operations,
  refuse,
} from "./algorithm.ts";
import { CURVE_25519 } from "./curve25519.ts";
import { EC } from "./ec.ts";
import { HMAC } from "./hmac.ts";
import { type Jwk, toJwk } from "./jwk.ts";
import { KDFS } from "./kdf.ts";
import { CryptoKey, handleOf, type Key, secretOf, toKey, USAGES, type Usage } from "./key.ts";
import { RSA } from "./rsa.ts";

export { CryptoKey };

const findAlgorithm = finderOf<Algorithm>([...AES, HMAC, ...KDFS, ...RSA, ...EC, ...CURVE_25519], "algorithm");

/** https://w3c.github.io/webcrypto/#dfn-normalize-an-algorithm, for the first of the operations that it has. */
function normalize<Name extends keyof Operations>(
  identifier: unknown,
  ...operations: [Name, ...Name[]]
): [run: Operations[Name], name: string] {
  const [algorithm, parameters] = findAlgorithm(identifier);
  const operation =
    operations.find((name) => algorithm[name]) ??
    refuse("NotSupportedError", `${algorithm.name} has no operation "${operations[0]}"`);
  return [algorithm[operation]?.(parameters) as Operations[Name], algorithm.name];
}

/** The key, if it is one of that algorithm and may be used so. */
function usable(value: unknown, name: string, usage: Usage): Key {
  const key = toKey(value, "The key");
  if (key.algorithm.name !== name) refuse("InvalidAccessError", `The key is for ${key.algorithm.name}, not ${name}`);
  if (!key.usages.includes(usage)) refuse("InvalidAccessError", `The key does not have the usage "${usage}"`);
  return key;
}

function toGrant(extractable: unknown, usages: unknown): Grant {
  const given = toSequence(usages, "The usages", (usage) => toEnum(usage, USAGES, "A usage"));
  return { extractable: !!extractable, usages: USAGES.filter((usage) => given.includes(usage)) };
}

const toData = (value: unknown) => toUnsharedBytes(value, "The data");
const toFormat = (value: unknown) => toEnum(value, KEY_FORMATS, "The format");

function expose(key: Key): CryptoKey {
  if (key.type !== "public" && key.usages.length === 0)
    refuse("SyntaxError", `A ${key.type} key needs at least one usage`);
  return new CryptoKey(INTERNAL, key);
}

function importKey(format: KeyFormat, data: unknown, algorithm: unknown, grant: Grant): CryptoKey {
  const [run] = normalize(algorithm, "importKey");
  return expose(run(format === "jwk" ? { format, jwk: toJwk(data) } : { format, bytes: toData(data) }, grant));
}

function exportKey(format: KeyFormat, key: Key): ArrayBuffer | Jwk {
  const [{ name, exportKey }] = findAlgorithm(key.algorithm);
  if (!exportKey) return refuse("NotSupportedError", `A key for ${name} cannot be exported`);
  if (!key.extractable) refuse("InvalidAccessError", "The key is not extractable");
  const exported = exportKey(key, format);
  if (exported instanceof Uint8Array) return exported.buffer;
  const members = Object.entries({ ...exported, key_ops: [...key.usages], ext: true });
  return Object.fromEntries(members.filter(([, value]) => value !== undefined));
}

function parseWrapped(format: KeyFormat, bytes: Uint8Array): KeyData {
  if (format !== "jwk") return { format, bytes };
  try {
    return { format, jwk: toJwk(JSON.parse(decodeUtf8(bytes))) };
  } catch {
    return refuse("DataError", "What was unwrapped is not a JSON Web Key");
  }
}

export class SubtleCrypto extends PlatformObject {
  constructor(key: unknown = undefined) {
    requireInternal(key);
    super();
  }

  /**
   * A context has one thread, so the work is done at once, and needs no copy of its input. The result
   * still comes in a later task, so that a loop of these calls lets timers and I/O have their turn.
   */
  #perform<T>(given: IArguments, required: number, work: () => T): Promise<T> {
    return new Promise((resolve) => {
      requireArguments(given.length, required, "This method of SubtleCrypto");
      setImmediate(resolve, work());
    });
  }

  encrypt(algorithm: unknown, key: unknown, data: unknown): Promise<ArrayBuffer> {
    return this.#perform(arguments, 3, () => {
      const [run, name] = normalize(algorithm, "encrypt");
      return run(usable(key, name, "encrypt"), toData(data));
    });
  }

  decrypt(algorithm: unknown, key: unknown, data: unknown): Promise<ArrayBuffer> {
    return this.#perform(arguments, 3, () => {
      const [run, name] = normalize(algorithm, "decrypt");
      return run(usable(key, name, "decrypt"), toData(data));
    });
  }

  sign(algorithm: unknown, key: unknown, data: unknown): Promise<ArrayBuffer> {
    return this.#perform(arguments, 3, () => {
      const [run, name] = normalize(algorithm, "sign");
      return run(usable(key, name, "sign"), toData(data));
    });
  }

  verify(algorithm: unknown, key: unknown, signature: unknown, data: unknown): Promise<boolean> {
    return this.#perform(arguments, 4, () => {
      const [run, name] = normalize(algorithm, "verify");
      return run(usable(key, name, "verify"), toData(data), toUnsharedBytes(signature, "The signature"));
    });
  }

  digest(algorithm: unknown, data: unknown): Promise<ArrayBuffer> {
    return this.#perform(arguments, 2, () => native.digest(findHash(algorithm)[0].name, toData(data)));
  }

  generateKey(algorithm: unknown, extractable: unknown, usages: unknown): Promise<object> {
    return this.#perform(arguments, 3, () => {
      const grant = toGrant(extractable, usages);
      const made = normalize(algorithm, "generateKey")[0](grant);
      return "type" in made ? expose(made) : { publicKey: expose(made.publicKey), privateKey: expose(made.privateKey) };
    });
  }

  deriveKey(
    algorithm: unknown,
    baseKey: unknown,
    derived: unknown,
    extractable: unknown,
    usages: unknown,
  ): Promise<CryptoKey> {
    return this.#perform(arguments, 5, () => {
      const grant = toGrant(extractable, usages);
      const [deriveBits, name] = normalize(algorithm, "deriveBits");
      const [importDerived] = normalize(derived, "importKey");
      const [getKeyLength] = normalize(derived, "getKeyLength");
      const secret = deriveBits(usable(baseKey, name, "deriveKey"), getKeyLength());
      return expose(importDerived({ format: "raw", bytes: new Uint8Array(secret) }, grant));
    });
  }

  deriveBits(algorithm: unknown, baseKey: unknown, length: unknown = null): Promise<ArrayBuffer> {
    return this.#perform(arguments, 2, () => {
      const bits = length === null ? null : toUnsigned(length, 0xffffffff, "The length");
      const [run, name] = normalize(algorithm, "deriveBits");
      return run(usable(baseKey, name, "deriveBits"), bits);
    });
  }

  importKey(
    format: unknown,
    data: unknown,
    algorithm: unknown,
    extractable: unknown,
    usages: unknown,
  ): Promise<CryptoKey> {
    return this.#perform(arguments, 5, () =>
      importKey(toFormat(format), data, algorithm, toGrant(extractable, usages)),
    );
  }

  exportKey(format: unknown, key: unknown): Promise<ArrayBuffer | Jwk> {
    return this.#perform(arguments, 2, () => exportKey(toFormat(format), toKey(key, "The key")));
  }

  wrapKey(format: unknown, key: unknown, wrappingKey: unknown, algorithm: unknown): Promise<ArrayBuffer> {
    return this.#perform(arguments, 4, () => {
      const [run, name] = normalize(algorithm, "wrapKey", "encrypt");
      const wrapper = usable(wrappingKey, name, "wrapKey");
      const exported = exportKey(toFormat(format), toKey(key, "The key"));
      if (exported instanceof ArrayBuffer) return run(wrapper, new Uint8Array(exported));
      const json = JSON.stringify(exported);
      return run(wrapper, encodeUtf8(name === "AES-KW" ? json.padEnd(Math.ceil(json.length / 8) * 8) : json));
    });
  }

  unwrapKey(
    format: unknown,
    wrapped: unknown,
    unwrappingKey: unknown,
    algorithm: unknown,
    keyAlgorithm: unknown,
    extractable: unknown,
    usages: unknown,
  ): Promise<CryptoKey> {
    return this.#perform(arguments, 7, () => {
      const keyFormat = toFormat(format);
      const grant = toGrant(extractable, usages);
      const [run, name] = normalize(algorithm, "unwrapKey", "decrypt");
      const [importUnwrapped] = normalize(keyAlgorithm, "importKey");
      const bytes = new Uint8Array(run(usable(unwrappingKey, name, "unwrapKey"), toData(wrapped)));
      return expose(importUnwrapped(parseWrapped(keyFormat, bytes), grant));
    });
  }
}

defineInterface({ SubtleCrypto });

export const subtle = new SubtleCrypto(INTERNAL);

// A key arrives by being imported, so that it gets every check that a script's own data gets.
defineSerializable("CryptoKey", {
  type: CryptoKey,
  describe(object) {
    const key = toKey(object, "The key");
    const { type, algorithm, extractable, usages } = key;
    const format = { secret: "raw", public: "spki", private: "pkcs8" }[type];
    const data = type === "secret" ? secretOf(key) : native.encodeKey(handleOf(key), type === "private");
    return { format, data, algorithm, extractable, usages };
  },
  revive: ({ format, data, algorithm, extractable, usages }) =>
    importKey(toFormat(format), data, algorithm, toGrant(extractable, usages)),
});
