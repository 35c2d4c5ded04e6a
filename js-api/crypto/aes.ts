// https://w3c.github.io/webcrypto/#aes-ctr, #aes-cbc, #aes-gcm and #aes-kw
import { native } from "../native.ts";
import type { Dictionary } from "../webidl.ts";
import {
  type Algorithm,
  checkUsages,
  type Grant,
  type Operations,
  optionalBytes,
  optionalNumber,
  randomBits,
  refuse,
  requiredBytes,
  requiredNumber,
} from "./algorithm.ts";
import { checkAlg } from "./jwk_checks.ts";
import { type Key, secretOf, type Usage } from "./key.ts";
import { toBigInt } from "./openssl.ts";
import { exportSecret, importSecret } from "./secret_keys.ts";

type Cipher = (encrypts: boolean, parameters: Dictionary) => Operations["encrypt"];

const BLOCK_BYTES = 16;
const TAG_LENGTHS = [32, 64, 96, 104, 112, 120, 128];
/** RFC 3394, section 2.2.3.1. */
const KEY_WRAP_IV = new Uint8Array(8).fill(0xa6);

const cipherName = (key: Key, mode: string) => `AES-${key.algorithm.length}-${mode}`;

function checkLength(length: number, failure: "DataError" | "OperationError"): number {
  return length === 128 || length === 192 || length === 256
    ? length
    : refuse(failure, `An AES key must have 128, 192 or 256 bits, not ${length}`);
}

function keyOperations(mode: string, usages: Usage[]): Algorithm {
  const name = `AES-${mode}`;
  const algOf = (secret: Uint8Array) => `A${secret.length * 8}${mode}`;
  const create = (material: Uint8Array, grant: Grant): Key => ({
    type: "secret",
    ...grant,
    algorithm: { name, length: material.length * 8 },
    material,
  });
  return {
    name,
    generateKey(parameters) {
      const length = requiredNumber(parameters, "length", 0xffff);
      return (grant) => {
        checkUsages(grant, usages, `An ${name} key`);
        return create(randomBits(checkLength(length, "OperationError")), grant);
      };
    },
    importKey: () => (data, grant) => {
      checkUsages(grant, usages, `An ${name} key`);
      const secret = importSecret(name, data, "enc", grant);
      checkLength(secret.length * 8, "DataError");
      if (data.format === "jwk") checkAlg(data.jwk, algOf(secret));
      return create(secret, grant);
    },
    exportKey: (key, format) => exportSecret(key, format, algOf(secretOf(key))),
    getKeyLength(parameters) {
      const length = requiredNumber(parameters, "length", 0xffff);
      return () => checkLength(length, "OperationError");
    },
  };
}

function withCipher(mode: string, cipher: Cipher): Algorithm {
  return {
    ...keyOperations(mode, ["encrypt", "decrypt", "wrapKey", "unwrapKey"]),
    encrypt: (parameters) => cipher(true, parameters),
    decrypt: (parameters) => cipher(false, parameters),
  };
}

const ctr: Cipher = (_encrypts, parameters) => {
  const counter = requiredBytes(parameters, "counter");
  const length = requiredNumber(parameters, "length", 0xff);
  return (key, data) => {
    if (counter.length !== BLOCK_BYTES) refuse("OperationError", "The counter must have 16 bytes");
    if (length < 1 || length > 128) refuse("OperationError", "The counter's length must be from 1 to 128 bits");
    if (data.length > BLOCK_BYTES * 2 ** length)
      refuse("OperationError", "The counter is too short for this much data");
    const run = (iv: Uint8Array, part: Uint8Array) =>
      native.runCipher(cipherName(key, "CTR"), true, secretOf(key), iv, part);
    // OpenSSL counts with the whole block, so where the counter's own bits wrap it must start again.
    const block = toBigInt(counter);
    const count = BigInt.asUintN(length, block);
    const untilWrap = Number((1n << BigInt(length)) - count) * BLOCK_BYTES;
    if (data.length <= untilWrap) return run(counter, data);
    const wrapped = Uint8Array.fromHex((block - count).toString(16).padStart(2 * BLOCK_BYTES, "0"));
    const output = new Uint8Array(run(counter, data.subarray(0, untilWrap)).transfer(data.length));
    output.set(new Uint8Array(run(wrapped, data.subarray(untilWrap))), untilWrap);
    return output.buffer;
  };
};

const cbc: Cipher = (encrypts, parameters) => {
  const iv = requiredBytes(parameters, "iv");
  return (key, data) => {
    if (iv.length !== BLOCK_BYTES) refuse("OperationError", "The IV must have 16 bytes");
    return native.runCipher(cipherName(key, "CBC"), encrypts, secretOf(key), iv, data);
  };
};

const gcm: Cipher = (encrypts, parameters) => {
  const additionalData = optionalBytes(parameters, "additionalData") ?? new Uint8Array();
  const iv = requiredBytes(parameters, "iv");
  const tagLength = optionalNumber(parameters, "tagLength", 0xff) ?? 128;
  return (key, data) => {
    if (!TAG_LENGTHS.includes(tagLength))
      refuse("OperationError", `The tag's length must be one of ${TAG_LENGTHS.join(", ")}`);
    if (iv.length < 1 || iv.length > 128) refuse("OperationError", "The IV must have from 1 to 128 bytes");
    return native.runCipher(cipherName(key, "GCM"), encrypts, secretOf(key), iv, data, tagLength / 8, additionalData);
  };
};

function keyWrap(wraps: boolean): Operations["wrapKey"] {
  const shortest = wraps ? 16 : 24;
  return (key, data) => {
    if (data.length % 8 !== 0 || data.length < shortest)
      refuse("OperationError", `AES-KW needs a multiple of 8 bytes, and at least ${shortest}`);
    return native.runCipher(cipherName(key, "WRAP"), wraps, secretOf(key), KEY_WRAP_IV, data);
  };
}

export const AES: Algorithm[] = [
  withCipher("CTR", ctr),
  withCipher("CBC", cbc),
  withCipher("GCM", gcm),
  { ...keyOperations("KW", ["wrapKey", "unwrapKey"]), wrapKey: () => keyWrap(true), unwrapKey: () => keyWrap(false) },
];
