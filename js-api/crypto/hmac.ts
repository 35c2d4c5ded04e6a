// https://w3c.github.io/webcrypto/#hmac
import { native } from "../native.ts";
import type { Dictionary } from "../webidl.ts";
import {
  type Algorithm,
  checkUsages,
  firstBits,
  type Grant,
  type Hash,
  optionalNumber,
  randomBits,
  refuse,
  requiredHash,
} from "./algorithm.ts";
import { checkAlg } from "./jwk_checks.ts";
import { type Key, secretOf } from "./key.ts";
import { exportSecret, importSecret } from "./secret_keys.ts";

const name = "HMAC";
const algOf = ({ jwaSuffix }: Hash) => jwaSuffix && `HS${jwaSuffix}`;
const sign = (key: Key, data: Uint8Array) => native.hmac(requiredHash(key.algorithm).name, secretOf(key), data);

function read(parameters: Dictionary): [hash: Hash, length: number | undefined] {
  return [requiredHash(parameters), optionalNumber(parameters, "length")];
}

function create(material: Uint8Array, hash: Hash, length: number, grant: Grant): Key {
  return { type: "secret", ...grant, algorithm: { name, hash: { name: hash.name }, length }, material };
}

export const HMAC: Algorithm = {
  name,
  sign: () => sign,
  verify: () => (key, data, signature) => native.sameSecret(new Uint8Array(sign(key, data)), signature),

  generateKey(parameters) {
    const [hash, length = hash.blockBits] = read(parameters);
    return (grant) => {
      checkUsages(grant, ["sign", "verify"], "An HMAC key");
      if (length === 0) refuse("OperationError", "An HMAC key cannot be empty");
      return create(randomBits(length), hash, length, grant);
    };
  },

  importKey(parameters) {
    const [hash, askedLength] = read(parameters);
    return (data, grant) => {
      checkUsages(grant, ["sign", "verify"], "An HMAC key");
      const secret = importSecret(name, data, "sig", grant);
      if (data.format === "jwk") checkAlg(data.jwk, algOf(hash));
      if (secret.length === 0) refuse("DataError", "An HMAC key cannot be empty");
      const length = askedLength ?? secret.length * 8;
      if (Math.ceil(length / 8) !== secret.length)
        refuse("DataError", `A key of ${secret.length} bytes does not have ${length} bits`);
      return create(firstBits(secret, length), hash, length, grant);
    };
  },

  exportKey: (key, format) => exportSecret(key, format, algOf(requiredHash(key.algorithm))),

  getKeyLength(parameters) {
    const [hash, length = hash.blockBits] = read(parameters);
    return () => {
      if (length === 0) throw new TypeError("An HMAC key cannot be empty");
      return length;
    };
  },
};
