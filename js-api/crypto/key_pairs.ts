// What the algorithms with public and private keys share.
import { DOMException } from "../errors/dom_exception.ts";
import { native } from "../native.ts";
import type { Dictionary } from "../webidl.ts";
import {
  type Algorithm,
  checkUsages,
  firstBits,
  type Grant,
  type KeyData,
  type Operations,
  refuse,
  refuseFormat,
  required,
} from "./algorithm.ts";
import type { Jwk } from "./jwk.ts";
import { checkJwk } from "./jwk_checks.ts";
import { handleOf, type Key, toKey, type Usage } from "./key.ts";
import { KeyHandle, type Parameters } from "./openssl.ts";

export interface Purpose {
  readonly use: "enc" | "sig";
  readonly public: Usage[];
  readonly private: Usage[];
}

export const SIGNING: Purpose = { use: "sig", public: ["verify"], private: ["sign"] };
export const ENCRYPTING: Purpose = { use: "enc", public: ["encrypt", "wrapKey"], private: ["decrypt", "unwrapKey"] };
export const AGREEING: Purpose = { use: "enc", public: [], private: ["deriveKey", "deriveBits"] };

/** The keys of one algorithm, with one curve or hash. */
export interface KeyKind {
  /** In OpenSSL, and in a JSON Web Key. */
  readonly type: string;
  readonly kty: string;
  /** What the key's `algorithm` has besides its name. */
  describe(key: KeyHandle): Dictionary;
  /** Checks a key that was read from DER. */
  adopt?(key: KeyHandle, isPrivate: boolean): KeyHandle;
  fromJwk(jwk: Jwk, isPrivate: boolean): KeyHandle;
  toJwk(key: KeyHandle, isPrivate: boolean): Jwk;
  fromRaw?(bytes: Uint8Array): KeyHandle;
  toRaw?(key: KeyHandle): Uint8Array<ArrayBuffer>;
}

export interface KeyFamily {
  /** From the parameters of an import or of a generation, or from a key's own algorithm. */
  kindOf(parameters: Dictionary): KeyKind;
  /** The second stage checks what the first has read, and gives it in OpenSSL's terms. */
  generation(parameters: Dictionary): () => Parameters;
}

function read(name: string, kind: KeyKind, data: KeyData, isPrivate: boolean): KeyHandle {
  try {
    if (data.format === "jwk") return kind.fromJwk(data.jwk, isPrivate);
    if (data.format === "raw") return kind.fromRaw?.(data.bytes) ?? refuseFormat(name, data.format);
    const [key, type] = KeyHandle.decode(data.bytes, isPrivate);
    if (type !== kind.type) refuse("DataError", `${name} needs a key of the type ${kind.type}, not ${type}`);
    return kind.adopt?.(key, isPrivate) ?? key;
  } catch (error) {
    if (!(error instanceof DOMException) || error.name !== "OperationError") throw error;
    return refuse("DataError", `The data is not a valid ${name} key in the "${data.format}" format. ${error.message}`);
  }
}

export function keyPairOperations(name: string, purpose: Purpose, family: KeyFamily): Algorithm {
  function create(type: "public" | "private", kind: KeyKind, material: KeyHandle, grant: Grant): Key {
    const usages = grant.usages.filter((usage) => purpose[type].includes(usage));
    return { type, extractable: grant.extractable, usages, algorithm: { name, ...kind.describe(material) }, material };
  }

  return {
    name,

    generateKey(parameters) {
      const checkGeneration = family.generation(parameters);
      const kind = family.kindOf(parameters);
      return (grant) => {
        checkUsages(grant, [...purpose.public, ...purpose.private], `A key for ${name}`);
        const pair = KeyHandle.generate(kind.type, checkGeneration());
        return {
          publicKey: create("public", kind, pair, { ...grant, extractable: true }),
          privateKey: create("private", kind, pair, grant),
        };
      };
    },

    importKey(parameters) {
      const kind = family.kindOf(parameters);
      return (data, grant) => {
        const isPrivate = data.format === "jwk" ? data.jwk.d !== undefined : data.format === "pkcs8";
        const type = isPrivate ? "private" : "public";
        checkUsages(grant, purpose[type], `A ${type} key for ${name}`);
        if (data.format === "jwk") checkJwk(data.jwk, kind.kty, purpose.use, grant);
        return create(type, kind, read(name, kind, data, isPrivate), grant);
      };
    },

    exportKey(key, format) {
      const kind = family.kindOf(key.algorithm);
      const isPrivate = key.type === "private";
      if (format === "jwk") return { kty: kind.kty, ...kind.toJwk(handleOf(key), isPrivate) };
      if (format === "raw" && !kind.toRaw) refuseFormat(name, format);
      if (isPrivate !== (format === "pkcs8"))
        refuse("InvalidAccessError", `A ${key.type} key has no "${format}" format`);
      return format === "raw" && kind.toRaw
        ? kind.toRaw(handleOf(key))
        : new Uint8Array(native.encodeKey(handleOf(key), isPrivate));
    },
  };
}

/** The `deriveBits` of ECDH and X25519. */
export function agree(parameters: Dictionary): Operations["deriveBits"] {
  const peer = toKey(required(parameters, "public"), 'The parameter "public"');
  return (key, length) => {
    if (peer.type !== "public") refuse("InvalidAccessError", 'The parameter "public" must be a public key');
    if (peer.algorithm.name !== key.algorithm.name || peer.algorithm.namedCurve !== key.algorithm.namedCurve) {
      refuse("InvalidAccessError", "The two keys must be of the same algorithm and curve");
    }
    const secret = native.agreeOnSecret(handleOf(key), handleOf(peer));
    if (length === null) return secret;
    if (length > secret.byteLength * 8)
      refuse("OperationError", `These keys give at most ${secret.byteLength * 8} bits`);
    return firstBits(new Uint8Array(secret), length).buffer;
  };
}
