// https://w3c.github.io/webcrypto/#ecdsa and #ecdh
import { native } from "../native.ts";
import { type Dictionary, toDomString } from "../webidl.ts";
import { type Algorithm, refuse, required, requiredHash } from "./algorithm.ts";
import { checkAlg, checkMember, decodeMember, encodeMember } from "./jwk_checks.ts";
import { handleOf } from "./key.ts";
import { AGREEING, agree, type KeyFamily, type KeyKind, keyPairOperations, SIGNING } from "./key_pairs.ts";
import { KeyHandle, toBigInt } from "./openssl.ts";

/** The size of a number on each curve, and the JSON Web Algorithm that signs with it. */
const CURVES = new Map([
  ["P-256", { size: 32, alg: "ES256" }],
  ["P-384", { size: 48, alg: "ES384" }],
  ["P-521", { size: 66, alg: "ES512" }],
]);

const UNCOMPRESSED = 4;

function kindOf(parameters: Dictionary, signs: boolean): KeyKind {
  const group = toDomString(required(parameters, "namedCurve"));
  const { size, alg } =
    CURVES.get(group) ?? refuse("NotSupportedError", `The curve must be P-256, P-384 or P-521, not "${group}"`);
  const toRaw = (key: KeyHandle) => Uint8Array.of(UNCOMPRESSED, ...key.number("qx", size), ...key.number("qy", size));

  function build(pub: Uint8Array, scalar?: Uint8Array): KeyHandle {
    const key = KeyHandle.build(
      "EC",
      { group, pub, priv: scalar && toBigInt(scalar), "point-format": "uncompressed" },
      !!scalar,
    );
    native.checkKey(key, !!scalar);
    return key;
  }

  return {
    type: "EC",
    kty: "EC",
    describe: () => ({ namedCurve: group }),
    adopt(key, isPrivate) {
      const curve = native.keyCurve(key);
      if (curve !== group) refuse("DataError", `The key is on the curve ${curve}, not ${group}`);
      // Made anew, since OpenSSL would write it in whichever of its forms it was read.
      return build(toRaw(key), isPrivate ? key.number("priv") : undefined);
    },
    fromJwk(jwk, isPrivate) {
      checkMember(jwk, "crv", group);
      if (signs) checkAlg(jwk, alg);
      const point = Uint8Array.of(UNCOMPRESSED, ...decodeMember(jwk, "x", size), ...decodeMember(jwk, "y", size));
      return build(point, isPrivate ? decodeMember(jwk, "d", size) : undefined);
    },
    toJwk(key, isPrivate) {
      const member = (name: string) => encodeMember(key.number(name, size));
      return { crv: group, x: member("qx"), y: member("qy"), d: isPrivate ? member("priv") : undefined };
    },
    fromRaw: (bytes) => build(bytes),
    toRaw,
  };
}

function ecFamily(signs: boolean): KeyFamily {
  return {
    kindOf: (parameters) => kindOf(parameters, signs),
    generation(parameters) {
      const group = toDomString(required(parameters, "namedCurve"));
      return () => ({ group });
    },
  };
}

export const EC: Algorithm[] = [
  {
    ...keyPairOperations("ECDSA", SIGNING, ecFamily(true)),
    sign(parameters) {
      const hash = requiredHash(parameters);
      return (key, data) => native.signWithKey(handleOf(key), hash.name, {}, data);
    },
    verify(parameters) {
      const hash = requiredHash(parameters);
      return (key, data, signature) => native.verifyWithKey(handleOf(key), hash.name, {}, data, signature);
    },
  },
  { ...keyPairOperations("ECDH", AGREEING, ecFamily(false)), deriveBits: agree },
];
