// https://w3c.github.io/webcrypto/#ed25519 and #x25519
import { native } from "../native.ts";
import { type Algorithm, refuse } from "./algorithm.ts";
import { checkAlg, checkMember, decodeMember, encodeMember } from "./jwk_checks.ts";
import { handleOf } from "./key.ts";
import { AGREEING, agree, type KeyFamily, type KeyKind, keyPairOperations, SIGNING } from "./key_pairs.ts";
import { KeyHandle, toBigInt } from "./openssl.ts";

const SIZE = 32;
const PRIME = 2n ** 255n - 19n;

/** The y of a point of order 8. The others of small order have its negative, 0, 1 or -1. */
const ORDER_8 = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n;
const SMALL_ORDER = [0n, 1n, PRIME - 1n, ORDER_8, PRIME - ORDER_8];

/** With such a point, one signature would be valid for many messages. OpenSSL does not look for them. */
function hasSmallOrder(point: Uint8Array): boolean {
  return SMALL_ORDER.includes(BigInt.asUintN(255, toBigInt(new Uint8Array(point).reverse())) % PRIME);
}

function familyOf(curve: "Ed25519" | "X25519"): KeyFamily {
  const type = curve.toUpperCase();
  const alg = curve === "Ed25519" ? curve : undefined;
  const kind: KeyKind = {
    type,
    kty: "OKP",
    describe: () => ({}),
    fromJwk(jwk, isPrivate) {
      checkMember(jwk, "crv", curve);
      if (alg && jwk.alg !== "EdDSA") checkAlg(jwk, alg);
      const pub = decodeMember(jwk, "x", SIZE);
      const key = KeyHandle.build(type, isPrivate ? { priv: decodeMember(jwk, "d", SIZE) } : { pub }, isPrivate);
      if (!native.sameSecret(key.bytes("pub"), pub))
        refuse("DataError", `The JSON Web Key's "x" does not belong to its "d"`);
      return key;
    },
    toJwk(key, isPrivate) {
      return {
        alg,
        crv: curve,
        x: encodeMember(key.bytes("pub")),
        d: isPrivate ? encodeMember(key.bytes("priv")) : undefined,
      };
    },
    fromRaw: (pub) => KeyHandle.build(type, { pub }, false),
    toRaw: (key) => key.bytes("pub"),
  };
  return { kindOf: () => kind, generation: () => () => ({}) };
}

export const CURVE_25519: Algorithm[] = [
  {
    ...keyPairOperations("Ed25519", SIGNING, familyOf("Ed25519")),
    sign: () => (key, data) => native.signWithKey(handleOf(key), "", {}, data),
    verify: () => (key, data, signature) =>
      !hasSmallOrder(handleOf(key).bytes("pub")) &&
      !hasSmallOrder(signature.subarray(0, SIZE)) &&
      native.verifyWithKey(handleOf(key), "", {}, data, signature),
  },
  { ...keyPairOperations("X25519", AGREEING, familyOf("X25519")), deriveBits: agree },
];
