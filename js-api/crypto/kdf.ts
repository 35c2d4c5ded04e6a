// https://w3c.github.io/webcrypto/#hkdf and #pbkdf2
import { native } from "../native.ts";
import type { Dictionary } from "../webidl.ts";
import {
  type Algorithm,
  checkUsages,
  refuse,
  refuseFormat,
  requiredBytes,
  requiredHash,
  requiredNumber,
} from "./algorithm.ts";
import { secretOf } from "./key.ts";
import type { Parameters } from "./openssl.ts";

/** `secretName` is OpenSSL's name for the key among the parameters. */
function derivation(name: string, secretName: string, read: (parameters: Dictionary) => Parameters): Algorithm {
  return {
    name,
    deriveBits(parameters) {
      const hash = requiredHash(parameters);
      const given: Parameters = {
        digest: hash.name,
        ...read(parameters),
        salt: requiredBytes(parameters, "salt"),
      };
      return (key, length) => {
        if (length === null || length % 8 !== 0)
          refuse("OperationError", `${name} needs a length that is a multiple of 8`);
        if (given.iter === 0) refuse("OperationError", `${name} needs at least one iteration`);
        if (name === "HKDF" && length > 255 * hash.bits)
          refuse("OperationError", `HKDF with ${hash.name} gives at most ${255 * hash.bits} bits`);
        return length === 0
          ? new ArrayBuffer(0)
          : native.deriveBytes(name, { ...given, [secretName]: secretOf(key) }, length / 8);
      };
    },
    importKey: () => (data, grant) => {
      if (data.format !== "raw") return refuseFormat(name, data.format);
      checkUsages(grant, ["deriveKey", "deriveBits"], `A key for ${name}`);
      if (grant.extractable) refuse("SyntaxError", `A key for ${name} cannot be extractable`);
      return { type: "secret", ...grant, algorithm: { name }, material: new Uint8Array(data.bytes) };
    },
    getKeyLength: () => () => null,
  };
}

export const KDFS = [
  derivation("HKDF", "key", (parameters) => ({ info: requiredBytes(parameters, "info") })),
  derivation("PBKDF2", "pass", (parameters) => ({ iter: requiredNumber(parameters, "iterations") })),
];
