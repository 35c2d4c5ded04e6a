// What each of https://w3c.github.io/webcrypto/#algorithms supplies, and the helpers that they share.
import { DOMException } from "../errors/dom_exception.ts";
import { native } from "../native.ts";
import { type Dictionary, isObject, toDomString, toUnsharedBytes, toUnsigned } from "../webidl.ts";
import type { Jwk } from "./jwk.ts";
import type { Key, Usage } from "./key.ts";

export const KEY_FORMATS = ["raw", "spki", "pkcs8", "jwk"] as const;
export type KeyFormat = (typeof KEY_FORMATS)[number];
export type KeyData = { format: "jwk"; jwk: Jwk } | { format: Exclude<KeyFormat, "jwk">; bytes: Uint8Array };

/** What the script asks of a new key. */
export interface Grant {
  extractable: boolean;
  usages: Usage[];
}

export interface Operations {
  encrypt(key: Key, data: Uint8Array): ArrayBuffer;
  decrypt(key: Key, data: Uint8Array): ArrayBuffer;
  wrapKey(key: Key, data: Uint8Array): ArrayBuffer;
  unwrapKey(key: Key, data: Uint8Array): ArrayBuffer;
  sign(key: Key, data: Uint8Array): ArrayBuffer;
  verify(key: Key, data: Uint8Array, signature: Uint8Array): boolean;
  deriveBits(key: Key, length: number | null): ArrayBuffer;
  generateKey(grant: Grant): Key | { publicKey: Key; privateKey: Key };
  importKey(data: KeyData, grant: Grant): Key;
  getKeyLength(): number | null;
}

/**
 * Each operation has two stages, since the standard has the script's parameters checked before its
 * key or data: a function that reads the parameters returns the one that does the work.
 */
export type Algorithm = { [Name in keyof Operations]?: (parameters: Dictionary) => Operations[Name] } & {
  readonly name: string;
  exportKey?(key: Key, format: KeyFormat): Uint8Array<ArrayBuffer> | Jwk;
};

type Failure = "DataError" | "InvalidAccessError" | "NotSupportedError" | "OperationError" | "SyntaxError";

export function refuse(name: Failure, message: string): never {
  throw new DOMException(message, name);
}

export function refuseFormat(algorithm: string, format: KeyFormat): never {
  return refuse("NotSupportedError", `${algorithm} keys have no "${format}" format`);
}

export function checkUsages({ usages }: Grant, possible: readonly Usage[], what: string): void {
  const wrong = usages.find((usage) => !possible.includes(usage));
  if (wrong) refuse("SyntaxError", `${what} cannot have the usage "${wrong}"`);
}

export function required(parameters: Dictionary, name: string): unknown {
  const value = parameters[name];
  if (value === undefined) throw new TypeError(`The algorithm needs the parameter "${name}"`);
  return value;
}

export function requiredBytes(parameters: Dictionary, name: string): Uint8Array {
  return toUnsharedBytes(required(parameters, name), `The parameter "${name}"`);
}

export function optionalBytes(parameters: Dictionary, name: string): Uint8Array | undefined {
  return parameters[name] === undefined ? undefined : requiredBytes(parameters, name);
}

export function requiredNumber(parameters: Dictionary, name: string, largest = 0xffffffff): number {
  return toUnsigned(required(parameters, name), largest, `The parameter "${name}"`);
}

export function optionalNumber(parameters: Dictionary, name: string, largest?: number): number | undefined {
  return parameters[name] === undefined ? undefined : requiredNumber(parameters, name, largest);
}

/** Returns a function that finds one of `choices` by an AlgorithmIdentifier, and gives that as a dictionary too. */
export function finderOf<T extends { name: string }>(
  choices: T[],
  what: string,
): (identifier: unknown) => [T, Dictionary] {
  const byName = new Map(
    choices.flatMap((choice) => [choice.name, choice.name.toLowerCase()].map((name) => [name, choice])),
  );
  return (identifier) => {
    const parameters = (isObject(identifier) ? identifier : { name: toDomString(identifier) }) as Dictionary;
    const name = toDomString(required(parameters, "name"));
    // Only ASCII's letters are folded.
    const choice = byName.get(name) ?? byName.get(name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
    return [choice ?? refuse("NotSupportedError", `"${name}" is not a supported ${what}`), parameters];
  };
}

export interface Hash {
  /** OpenSSL knows it by the same. */
  readonly name: string;
  readonly bits: number;
  readonly blockBits: number;
  /** How the names of JSON Web Algorithms end, if they have this hash. */
  readonly jwaSuffix?: string;
}

export const findHash = finderOf<Hash>(
  [
    { name: "SHA-1", bits: 160, blockBits: 512, jwaSuffix: "1" },
    { name: "SHA-256", bits: 256, blockBits: 512, jwaSuffix: "256" },
    { name: "SHA-384", bits: 384, blockBits: 1024, jwaSuffix: "384" },
    { name: "SHA-512", bits: 512, blockBits: 1024, jwaSuffix: "512" },
    { name: "SHA3-256", bits: 256, blockBits: 1088 },
    { name: "SHA3-384", bits: 384, blockBits: 832 },
    { name: "SHA3-512", bits: 512, blockBits: 576 },
  ],
  "hash",
);

/** Also reads the hash of a key's own algorithm. */
export function requiredHash(parameters: Dictionary): Hash {
  return findHash(required(parameters, "hash"))[0];
}

/** A copy of the first `length` bits, and zeros up to the end of the byte. */
export function firstBits(bytes: Uint8Array, length: number): Uint8Array<ArrayBuffer> {
  const first = new Uint8Array(bytes.subarray(0, Math.ceil(length / 8)));
  if (length % 8 !== 0) first[first.length - 1] = (first.at(-1) as number) & (0xff00 >> (length % 8));
  return first;
}

export function randomBits(length: number): Uint8Array {
  const bytes = new Uint8Array(Math.ceil(length / 8));
  native.fillRandom(bytes);
  return firstBits(bytes, length);
}
