// https://w3c.github.io/webcrypto/#JsonWebKey-dictionary
import { isBufferSource, toDictionary, toDomString, toSequence } from "../webidl.ts";
import { type Grant, refuse } from "./algorithm.ts";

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

export function checkMember(jwk: Jwk, name: JwkMember, expected: string | undefined): void {
  if (jwk[name] !== expected)
    refuse("DataError", `The JSON Web Key's "${name}" must be ${expected ?? "absent"}, not ${jwk[name]}`);
}

/** What every algorithm checks. */
export function checkJwk(jwk: Jwk, kty: string, use: "enc" | "sig", { extractable, usages }: Grant): void {
  checkMember(jwk, "kty", kty);
  if (usages.length > 0 && jwk.use !== undefined) checkMember(jwk, "use", use);
  const { key_ops: allowed = usages } = jwk;
  if (new Set(allowed).size < allowed.length) refuse("DataError", `The JSON Web Key's "key_ops" has a usage twice`);
  const missing = usages.find((usage) => !allowed.includes(usage));
  if (missing) refuse("DataError", `The JSON Web Key's "key_ops" lacks "${missing}"`);
  if (extractable && jwk.ext === false) refuse("DataError", "The JSON Web Key is marked as not extractable");
}

/** A key need not say what it is for. */
export function checkAlg(jwk: Jwk, expected: string | undefined): void {
  if (jwk.alg !== undefined) checkMember(jwk, "alg", expected);
}

export function decodeMember(jwk: Jwk, name: JwkMember, size?: number): Uint8Array {
  const text = jwk[name] ?? refuse("DataError", `The JSON Web Key lacks "${name}"`);
  let bytes: Uint8Array;
  try {
    // Node.js also takes the other alphabet, and keys are stored that way.
    bytes = Uint8Array.fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"));
  } catch {
    refuse("DataError", `The JSON Web Key's "${name}" is not base64url`);
  }
  if (size !== undefined && bytes.length !== size)
    refuse("DataError", `The JSON Web Key's "${name}" must have ${size} bytes`);
  return bytes;
}

export function encodeMember(bytes: Uint8Array): string {
  return bytes.toBase64({ alphabet: "base64url", omitPadding: true });
}
