import { done, equal, ok, once, startWorker, test, throws } from "../check.mjs";

const { subtle } = crypto;
const bytes = (hex) => Uint8Array.fromHex(hex);
const hex = async (buffer) => new Uint8Array(await buffer).toHex();
const text = (string) => new TextEncoder().encode(string);
const secret = (data, algorithm, ...usages) => subtle.importKey("raw", data, algorithm, false, usages);
const MESSAGE = text("message");

/** Signatures of MESSAGE that Node.js made. */
const SIGNED = [
  {
    algorithm: {
      name: "RSASSA-PKCS1-v1_5",
      hash: "SHA-256",
    },
    spki: "MIGfMA0GCSqGSIb3DQEBAQUAA4GNADCBiQKBgQDTS1TDGUmZDGSOrB06bRlqv07kQ03oGxoGDbpqCQPUuZePgO/N0EBW4umCdjVTSWj/S7nNIK8eZBFWw+KTZU8g/WyqZvgam3hnO9S4avHLJD76I7NKZjWv54+lLRNbr8AR7a3T3WAQCi5HoSj2AxO4O9C1s2tT9DVfwdTyfenEfwIDAQAB",
    signature:
      "xPERWlkwSwbhkxvixAb6oBbw4TzNZa2ab0inMqefUuO34lWMNjg+v0dYjq7GYXAsk1YP/b1nqfDeok6PealghCjmh9hjE00mlAEySy13au90qVJgAx3yDbE/+icxEeuIJDP46MPWTd4+napUjRUUal2LSdZ84IN4rW7spKzADps=",
  },
  {
    algorithm: {
      name: "RSA-PSS",
      hash: "SHA-384",
      saltLength: 20,
    },
    spki: "MIGdMA0GCSqGSIb3DQEBAQUAA4GLADCBhwKBgQDKH5Y7vu2jCxr7NAyTpyKQ8mVsA2vTkokCeDycUMSnepnDECYMckyiKssd98TSUaEx/UWebQSwwd2IAsYZiRe+I70+PmkbMcbBe3wloPDUivYdh0FH73Qlcq/jcobSXv3Kb6u2hoyh/e7IBzmxaR7ZKimos3yMihSwnH94obQpaQIBAw==",
    signature:
      "Mk7ygnKkkQb56FzZu2Io7JQceTr7gnKpKDPqrcj+wuhvTTEWl7+pVdhIPo0u4R/FbgEPzy2AzyFv5AUzMESjmHkxLNgtMXWkUs5vMLnUmOo8dmOjem6HhYQP4XW/40dk1tDUFfBos1246IMz/tH/32477wtfk5u6GScuWkglQyw=",
  },
  {
    algorithm: {
      name: "ECDSA",
      namedCurve: "P-256",
      hash: "SHA-256",
    },
    spki: "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEX2bb4nCS1j4jwzoMJ8/d5uUR8k/U214iYEyFHkrrEGcVBf5+MrJtY4A3Cgqw989VB00EisfgKjOe7rsyhF46ug==",
    signature: "6Xads6MmSkCQSXia4SLQF5vqIeD4X4pnwAPXBgglwETP0XfcPoVl0N24iSu0qbYVKFEFb1tgN5ScJ3Jb9nrvGg==",
  },
  {
    algorithm: {
      name: "ECDSA",
      namedCurve: "P-521",
      hash: "SHA-512",
    },
    spki: "MIGbMBAGByqGSM49AgEGBSuBBAAjA4GGAAQA8IrNvtu6hJbtx22LZlbPv2qjqPMAxOU3xNXhhXO2grSn1mz6iZ97HFQT8+qnM72xgASymJ+az+37SScJQ7zjo2oBBNRBDbIHReUAlD+RwFtdPmUpxXw9IKlVvSiZtRxfkJfZIMhZSKscDR4Jktp3ZMg0AHCmmjUDViAxoNhwVuzPHmw=",
    signature:
      "ALYGpMHvyOWLzC8B31Y7xgsHNmk/QqPz44cEG3htO83y7s6IAQ2/YhCxSz9lYtE7p1q9T8Wv4ullJUf+fVk/yOmeAU1jHYezN/3pBtQ7WGFgP6l32iXY2c2W82nukGQ5dn4pKOF3QF9uWcuwdpPaQA76K+sSCisrsI74JEvaXFSIf7+0",
  },
];

const RSA = { modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1), hash: "SHA-256" };

await test("digests, from FIPS 180 and 202", async () => {
  equal(await hex(subtle.digest("sha-1", text("abc"))), "a9993e364706816aba3e25717850c26c9cd0d89d");
  equal(
    await hex(subtle.digest("SHA-256", text(""))),
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
  );
  equal(
    await hex(subtle.digest("SHA3-256", text("abc"))),
    "3a985da74fe225b2045c172d6bd390bd855f086e3e9d525b46bfe24511431532",
  );
  await throws(() => subtle.digest("MD5", MESSAGE), /NotSupportedError: "MD5"/);
});

await test("HMAC, from RFC 4231", async () => {
  const key = await secret(text("Jefe"), { name: "HMAC", hash: "SHA-256" }, "sign", "verify");
  const data = text("what do ya want for nothing?");
  const mac = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
  equal(await hex(subtle.sign("HMAC", key, data)), mac);
  ok(await subtle.verify("HMAC", key, bytes(mac), data));
  ok(!(await subtle.verify("HMAC", key, bytes(mac).subarray(0, 16), data)));
});

await test("HKDF and PBKDF2, from RFC 5869 and RFC 6070", async () => {
  const hkdf = {
    name: "HKDF",
    hash: "SHA-256",
    salt: bytes("000102030405060708090a0b0c"),
    info: bytes("f0f1f2f3f4f5f6f7f8f9"),
  };
  const input = await secret(new Uint8Array(22).fill(11), "HKDF", "deriveBits");
  equal(await hex(subtle.deriveBits(hkdf, input, 128)), "3cb25f25faacd57a90434f64d0362f2a");
  const pbkdf2 = { name: "PBKDF2", hash: "SHA-1", salt: text("salt"), iterations: 2 };
  const password = await secret(text("password"), "PBKDF2", "deriveKey");
  const derived = await subtle.deriveKey(pbkdf2, password, { name: "AES-GCM", length: 128 }, true, ["encrypt"]);
  equal(await hex(subtle.exportKey("raw", derived)), "ea6c014dc72d6f8ccd1ed92ace1d41f0");
});

await test("AES-CBC and AES-CTR, from SP 800-38A", async () => {
  const [key, block] = [bytes("2b7e151628aed2a6abf7158809cf4f3c"), bytes("6bc1bee22e409f96e93d7e117393172a")];
  const cbc = { name: "AES-CBC", iv: bytes("000102030405060708090a0b0c0d0e0f") };
  ok(
    (await hex(subtle.encrypt(cbc, await secret(key, cbc, "encrypt"), block))).startsWith(
      "7649abac8119b246cee98e9b12e9197d",
    ),
  );
  const ctr = { name: "AES-CTR", counter: bytes("f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"), length: 64 };
  equal(await hex(subtle.encrypt(ctr, await secret(key, ctr, "encrypt"), block)), "874d6191b620e3261bef6864990db6ce");
});

await test("a counter wraps within its own bits, and is never used twice", async () => {
  const key = await secret(new Uint8Array(16), "AES-CTR", "encrypt");
  const stream = (last, size) =>
    hex(
      subtle.encrypt({ name: "AES-CTR", counter: bytes(last.padStart(32, "0")), length: 4 }, key, new Uint8Array(size)),
    );
  equal(await stream("af", 40), (await stream("af", 16)) + (await stream("a0", 24)));
  await throws(() => stream("00", 257), /OperationError: The counter is too short/);
});

await test("AES-GCM gives the known tag, and notices a change", async () => {
  const gcm = { name: "AES-GCM", iv: new Uint8Array(12) };
  const key = await secret(new Uint8Array(16), gcm, "encrypt", "decrypt");
  const sealed = "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf";
  equal(await hex(subtle.encrypt(gcm, key, new Uint8Array(16))), sealed);
  equal(await hex(subtle.decrypt(gcm, key, bytes(sealed))), "00".repeat(16));
  await throws(() => subtle.decrypt({ ...gcm, additionalData: MESSAGE }, key, bytes(sealed)), /OperationError/);
  await throws(() => subtle.decrypt(gcm, key, new Uint8Array(15)), /shorter than its tag/);
});

await test("AES-KW, from RFC 3394, and with a JSON Web Key", async () => {
  const wrapper = await secret(bytes("000102030405060708090a0b0c0d0e0f"), "AES-KW", "wrapKey", "unwrapKey");
  const key = await subtle.importKey("raw", bytes("00112233445566778899aabbccddeeff"), "AES-GCM", true, ["encrypt"]);
  equal(await hex(subtle.wrapKey("raw", key, wrapper, "AES-KW")), "1fa68b0a8112b447aef34bd8fb5a7b829d3e862371d2cfe5");
  const wrapped = await subtle.wrapKey("jwk", key, wrapper, "AES-KW");
  const again = await subtle.unwrapKey("jwk", wrapped, wrapper, "AES-KW", "AES-GCM", true, ["encrypt"]);
  equal(await subtle.exportKey("jwk", again), await subtle.exportKey("jwk", key));
});

await test("Ed25519, from RFC 8037", async () => {
  const jwk = {
    kty: "OKP",
    crv: "Ed25519",
    d: "nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A",
    x: "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo",
  };
  const key = await subtle.importKey("jwk", jwk, "Ed25519", false, ["sign"]);
  ok((await hex(subtle.sign("Ed25519", key, text("")))).startsWith("e5564300c360ac729086e2cc806e828a84877f1e"));
  await throws(() => subtle.importKey("jwk", { ...jwk, x: jwk.d }, "Ed25519", false, ["sign"]), /DataError/);
});

await test("an Ed25519 key of small order verifies nothing", async () => {
  const identity = "01".padEnd(64, "0");
  const key = await subtle.importKey("raw", bytes(identity), "Ed25519", false, ["verify"]);
  ok(!(await subtle.verify("Ed25519", key, bytes(identity.padEnd(128, "0")), MESSAGE)));
});

await test("signatures from Node.js verify, for their own message only", async () => {
  for (const { algorithm, spki, signature } of SIGNED) {
    const key = await subtle.importKey("spki", Uint8Array.fromBase64(spki), algorithm, false, ["verify"]);
    ok(await subtle.verify(algorithm, key, Uint8Array.fromBase64(signature), MESSAGE));
    ok(!(await subtle.verify(algorithm, key, Uint8Array.fromBase64(signature), text("other"))));
    ok(!(await subtle.verify(algorithm, key, new Uint8Array(3), MESSAGE)));
  }
});

await test("generated keys sign after going through each format and a clone", async () => {
  for (const algorithm of [
    { name: "RSA-PSS", saltLength: 16, ...RSA },
    { name: "ECDSA", namedCurve: "P-384", hash: "SHA-1" },
    { name: "Ed25519" },
  ]) {
    const { privateKey, publicKey } = await subtle.generateKey(algorithm, true, ["sign", "verify"]);
    for (const format of ["pkcs8", "jwk"]) {
      const key = await subtle.importKey(format, await subtle.exportKey(format, privateKey), algorithm, false, [
        "sign",
      ]);
      equal(key.algorithm, privateKey.algorithm);
      const signature = await subtle.sign(algorithm, structuredClone(key), MESSAGE);
      ok(await subtle.verify(algorithm, structuredClone(publicKey), signature, MESSAGE));
    }
    ok(!("d" in (await subtle.exportKey("jwk", publicKey))));
    await throws(() => subtle.exportKey("pkcs8", publicKey), /InvalidAccessError/);
  }
});

await test("RSA-OAEP needs the same label", async () => {
  const oaep = { name: "RSA-OAEP", label: text("label"), ...RSA };
  const { privateKey, publicKey } = await subtle.generateKey(oaep, false, ["encrypt", "decrypt"]);
  const sealed = await subtle.encrypt(oaep, publicKey, MESSAGE);
  equal(await hex(subtle.decrypt(oaep, privateKey, sealed)), MESSAGE.toHex());
  await throws(() => subtle.decrypt("RSA-OAEP", privateKey, sealed), /OperationError/);
});

await test("two parties agree on a secret", async () => {
  for (const algorithm of [{ name: "ECDH", namedCurve: "P-256" }, { name: "X25519" }]) {
    const [a, b] = await Promise.all([1, 2].map(() => subtle.generateKey(algorithm, false, ["deriveBits"])));
    const received = await subtle.importKey("raw", await subtle.exportKey("raw", b.publicKey), algorithm, true, []);
    const agreed = await hex(subtle.deriveBits({ ...algorithm, public: received }, a.privateKey));
    equal(
      [agreed.length, agreed],
      [64, await hex(subtle.deriveBits({ ...algorithm, public: a.publicKey }, b.privateKey, 256))],
    );
  }
});

await test("bad keys and wrong uses are refused by name", async () => {
  const ecdh = { name: "ECDH", namedCurve: "P-256" };
  for (const data of [bytes("04".padEnd(130, "1")), bytes("00"), bytes("")]) {
    await throws(() => subtle.importKey("raw", data, ecdh, true, []), /DataError/);
  }
  await throws(
    () => subtle.importKey("spki", Uint8Array.fromBase64(SIGNED[0].spki), ecdh, true, []),
    /type EC, not RSA/,
  );
  await throws(
    () => subtle.importKey("spki", Uint8Array.fromBase64(SIGNED[3].spki), ecdh, true, []),
    /P-521, not P-256/,
  );
  await throws(() => subtle.generateKey({ name: "RSA-PSS", ...RSA, modulusLength: 1 << 20 }, true, ["sign"]), /16384/);
  const key = await secret(new Uint8Array(16), "AES-GCM", "encrypt");
  key.usages.push("decrypt");
  await throws(() => subtle.decrypt({ name: "AES-GCM", iv: MESSAGE }, key, MESSAGE), /usage "decrypt"/);
  await throws(() => subtle.exportKey("raw", structuredClone(key)), /not extractable/);
  await throws(() => subtle.encrypt("AES-GCM", key, MESSAGE), /TypeError.*"iv"/);
});

await test("a key reaches a worker that has not used any", async () => {
  const worker = startWorker(() =>
    addEventListener("message", async ({ data }) =>
      postMessage(await crypto.subtle.sign("HMAC", data, new Uint8Array(1))),
    ),
  );
  const key = await subtle.generateKey({ name: "HMAC", hash: "SHA-512", length: 100 }, false, ["sign", "verify"]);
  worker.postMessage(key);
  ok(await subtle.verify("HMAC", key, (await once(worker, "message")).data, new Uint8Array(1)));
  worker.terminate();
});

await test("contexts share no random state, OpenSSL's included", async () => {
  const draw = async () => {
    const { publicKey } = await crypto.subtle.generateKey("X25519", false, ["deriveBits"]);
    const { x } = await crypto.subtle.exportKey("jwk", publicKey);
    postMessage([x, crypto.randomUUID(), crypto.getRandomValues(new Uint8Array(16)).toHex()]);
  };
  const drawn = await Promise.all([1, 2, 3, 4].map(() => once(startWorker(draw), "message")));
  equal(new Set(drawn.flatMap(({ data }) => data)).size, 12);
});

await test("getRandomValues and randomUUID", async () => {
  ok(/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(crypto.randomUUID()));
  await throws(() => crypto.getRandomValues(new Float32Array(1)), /TypeMismatchError/);
  const error = await throws(() => crypto.getRandomValues(new Uint8Array(65537)), /at most 65536/);
  ok(structuredClone(error) instanceof QuotaExceededError);
});

await test("a loop of operations lets a timer fire", async () => {
  let fired = false;
  setTimeout(() => {
    fired = true;
  });
  while (!fired) await subtle.digest("SHA-1", MESSAGE);
});

done();
