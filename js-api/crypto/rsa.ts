// https://w3c.github.io/webcrypto/#rsassa-pkcs1, #rsa-pss and #rsa-oaep
import { native } from "../native.ts";
import type { Dictionary } from "../webidl.ts";
import { type Algorithm, optionalBytes, refuse, requiredBytes, requiredHash, requiredNumber } from "./algorithm.ts";
import type { JwkMember } from "./jwk.ts";
import { checkAlg, decodeMember, encodeMember } from "./jwk_checks.ts";
import { handleOf, type Key } from "./key.ts";
import { ENCRYPTING, type KeyFamily, keyPairOperations, SIGNING } from "./key_pairs.ts";
import { KeyHandle, type Parameters, toBigInt } from "./openssl.ts";

/** OpenSSL's own limits. */
const SHORTEST_MODULUS = 512;
const LONGEST_MODULUS = 16384;

/** Each number's name in a JSON Web Key, and in OpenSSL. */
const NUMBERS: [JwkMember, string][] = [
  ["n", "n"],
  ["e", "e"],
  ["d", "d"],
  ["p", "rsa-factor1"],
  ["q", "rsa-factor2"],
  ["dp", "rsa-exponent1"],
  ["dq", "rsa-exponent2"],
  ["qi", "rsa-coefficient1"],
];

const numbersOf = (isPrivate: boolean) => (isPrivate ? NUMBERS : NUMBERS.slice(0, 2));
const hashOf = (key: Key) => requiredHash(key.algorithm).name;

function generation(parameters: Dictionary): () => Parameters {
  const bits = requiredNumber(parameters, "modulusLength");
  const e = toBigInt(requiredBytes(parameters, "publicExponent"));
  return () => {
    if (bits < SHORTEST_MODULUS || bits > LONGEST_MODULUS)
      refuse("OperationError", `The modulus must have from ${SHORTEST_MODULUS} to ${LONGEST_MODULUS} bits`);
    if (e < 3n || e % 2n === 0n || e >> 64n)
      refuse("OperationError", "The public exponent must be odd, and from 3 to 2 ** 64");
    return { bits, e };
  };
}

/** `algOf` gives the name of the JSON Web Algorithm. */
function rsaFamily(algOf: (hashSuffix: string) => string): KeyFamily {
  return {
    generation,
    kindOf(parameters) {
      const hash = requiredHash(parameters);
      const alg = hash.jwaSuffix && algOf(hash.jwaSuffix);
      return {
        type: "RSA",
        kty: "RSA",
        describe(key) {
          const modulus = key.number("n");
          const modulusLength = Math.max(modulus.length * 8 + 24 - Math.clz32(modulus[0] ?? 0), 0);
          return { modulusLength, publicExponent: key.number("e"), hash: { name: hash.name } };
        },
        fromJwk(jwk, isPrivate) {
          checkAlg(jwk, alg);
          const numbers = numbersOf(isPrivate).map(
            ([member, name]) => [name, toBigInt(decodeMember(jwk, member))] as const,
          );
          const empty = numbers.find(([, number]) => number === 0n);
          if (empty) refuse("DataError", `The key's number "${empty[0]}" is zero`);
          return KeyHandle.build("RSA", Object.fromEntries(numbers), isPrivate);
        },
        toJwk(key, isPrivate) {
          return {
            alg,
            ...Object.fromEntries(
              numbersOf(isPrivate).map(([member, name]) => [member, encodeMember(key.number(name))]),
            ),
          };
        },
      };
    },
  };
}

function signatures(name: string, algPrefix: string, read: (parameters: Dictionary) => Parameters): Algorithm {
  return {
    ...keyPairOperations(
      name,
      SIGNING,
      rsaFamily((suffix) => algPrefix + suffix),
    ),
    sign(parameters) {
      const padding = read(parameters);
      return (key, data) => native.signWithKey(handleOf(key), hashOf(key), padding, data);
    },
    verify(parameters) {
      const padding = read(parameters);
      return (key, data, signature) => native.verifyWithKey(handleOf(key), hashOf(key), padding, data, signature);
    },
  };
}

function oaep(run: typeof native.encryptWithKey): Algorithm["encrypt"] {
  return (parameters) => {
    const label = optionalBytes(parameters, "label");
    return (key, data) =>
      run(
        handleOf(key),
        { "pad-mode": "oaep", digest: hashOf(key), "oaep-label": label?.length ? label : undefined },
        data,
      );
  };
}

export const RSA: Algorithm[] = [
  signatures("RSASSA-PKCS1-v1_5", "RS", () => ({})),
  signatures("RSA-PSS", "PS", (parameters) => ({
    "pad-mode": "pss",
    saltlen: requiredNumber(parameters, "saltLength"),
  })),
  {
    ...keyPairOperations(
      "RSA-OAEP",
      ENCRYPTING,
      rsaFamily((suffix) => (suffix === "1" ? "RSA-OAEP" : `RSA-OAEP-${suffix}`)),
    ),
    encrypt: oaep(native.encryptWithKey),
    decrypt: oaep(native.decryptWithKey),
  },
];
