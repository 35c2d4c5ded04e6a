// https://w3c.github.io/webcrypto/#JsonWebKey-dictionary
import { isBufferSource, toDictionary, toDomString, toSequence } from "../webidl.ts";

const TEXT_MEMBERS = ["alg", "crv", "d", "dp", "dq", "e", "k", "kty", "n", "p", "q", "qi", "use", "x", "y"] as const;
export type JwkMember = (typeof TEXT_MEMBERS)[number];
export type Jwk = { [Name in JwkMember]?: string } & { ext?: boolean; key_ops?: string[] };

export function toJwk(value: unknown): Jwk {
  if (isBufferSource(value)) throw new TypeError("A JSON Web Key must be an object, not bytes");
  const given = toDictionary(value, "A JSON Web Key");
  const jwk: Jwk = {};
  for (const name of TEXT_MEMBERS) if (given[name] !== undefined) jwk[name] = toDomString(given[name]);
  if (given.ext !== undefined) jwk.ext = !!given.ext;
  if (given.key_ops !== undefined) jwk.key_ops = toSequence(given.key_ops, "key_ops", toDomString);
  return jwk;
}
