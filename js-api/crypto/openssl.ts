// The natives over OpenSSL. They know no algorithm: names and parameters are OpenSSL's own, as its
// manual gives them under EVP_PKEY-RSA, EVP_KDF-HKDF and so on. A failure throws an OperationError.
import { native } from "../native.ts";
import { PlatformObject } from "../webidl.ts";

/** One that is undefined is left out. */
export type Parameters = Record<string, string | number | bigint | Uint8Array | undefined>;

declare module "../native.ts" {
  interface Native {
    digest(hash: string, data: Uint8Array): ArrayBuffer;
    hmac(hash: string, key: Uint8Array, data: Uint8Array): ArrayBuffer;
    /** In constant time. */
    sameSecret(first: Uint8Array, second: Uint8Array): boolean;
    deriveBytes(kdf: string, parameters: Parameters, length: number): ArrayBuffer;
    /** The tag of an authenticating cipher follows the ciphertext. */
    runCipher(
      cipher: string,
      encrypts: boolean,
      key: Uint8Array,
      iv: Uint8Array,
      data: Uint8Array,
      ...authentication: [] | [tagSize: number, additionalData: Uint8Array]
    ): ArrayBuffer;

    generateKey(empty: KeyHandle, type: string, parameters: Parameters): void;
    buildKey(empty: KeyHandle, type: string, parameters: Parameters, isPrivate: boolean): void;
    /** From PKCS #8 if it is private, or else a SubjectPublicKeyInfo. Returns its type. */
    decodeKey(empty: KeyHandle, der: Uint8Array, isPrivate: boolean): string;
    encodeKey(key: KeyHandle, isPrivate: boolean): ArrayBuffer;
    checkKey(key: KeyHandle, isPrivate: boolean): void;
    /** Big-endian, and padded to `size`. */
    keyNumber(key: KeyHandle, name: string, size: number): ArrayBuffer;
    keyBytes(key: KeyHandle, name: string): ArrayBuffer;
    keyCurve(key: KeyHandle): string;

    /** `hash` is empty for an algorithm that has its own. */
    signWithKey(key: KeyHandle, hash: string, parameters: Parameters, data: Uint8Array): ArrayBuffer;
    verifyWithKey(
      key: KeyHandle,
      hash: string,
      parameters: Parameters,
      data: Uint8Array,
      signature: Uint8Array,
    ): boolean;
    encryptWithKey(key: KeyHandle, parameters: Parameters, data: Uint8Array): ArrayBuffer;
    decryptWithKey(key: KeyHandle, parameters: Parameters, data: Uint8Array): ArrayBuffer;
    agreeOnSecret(privateKey: KeyHandle, publicKey: KeyHandle): ArrayBuffer;
  }
}

/** A public or private key in OpenSSL's memory. */
export class KeyHandle extends PlatformObject {
  private constructor() {
    super();
  }

  static generate(type: string, parameters: Parameters): KeyHandle {
    const key = new KeyHandle();
    native.generateKey(key, type, parameters);
    return key;
  }

  static build(type: string, parameters: Parameters, isPrivate: boolean): KeyHandle {
    const key = new KeyHandle();
    native.buildKey(key, type, parameters, isPrivate);
    return key;
  }

  static decode(der: Uint8Array, isPrivate: boolean): [key: KeyHandle, type: string] {
    const key = new KeyHandle();
    return [key, native.decodeKey(key, der, isPrivate)];
  }

  number(name: string, size = 0): Uint8Array<ArrayBuffer> {
    return new Uint8Array(native.keyNumber(this, name, size));
  }

  bytes(name: string): Uint8Array<ArrayBuffer> {
    return new Uint8Array(native.keyBytes(this, name));
  }
}

export function toBigInt(bigEndian: Uint8Array): bigint {
  return BigInt(`0x0${bigEndian.toHex()}`);
}
