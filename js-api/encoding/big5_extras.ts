// The pairs of https://encoding.spec.whatwg.org/index-big5.txt that ICU's tables lack or map otherwise.

/** Each is a pair and its code point, in hexadecimal. */
const ENTRIES = `
  87a4:9f97 87ac:9f96 8840:31c0 8841:31c1 8842:31c2 8843:31c3 8844:31c4 8846:31c5 8849:31c6 884a:31c7 884d:31c8
  884f:31c9 8850:31ca 8851:31cb 8852:31cc 8854:31cd 8855:31ce 88a9:23da 88aa:23db 8c43:9fa6 8c6d:9fa7 8c74:9fa8
  8cb7:9fa9 8cb9:9faa 8cbb:9fab 8cc0:9fac 8cd7:9fad 8cd8:9fae 8cda:9faf 8ced:9fb2 8d48:9fb3 8e69:7bb8 8e6f:7c06
  8e7e:7cce 8eab:7dd2 8eb4:7e1d 8ecd:8005 8ed0:8028 8f57:83c1 8f69:84a8 8f6e:840f 8fcb:89a6 8fcc:89a9 8ffe:8d77
  906d:90fd 907a:92b9 90dc:975c 90f1:97ff 91bf:9f16 9244:8503 92af:5159 92b0:515b 92b1:515d 92b2:515e 92c8:936e
  92d1:7479 9447:6d67 94ca:799b 95d9:9097 9644:975d 96ed:701e 96fc:5b28 9b76:7201 9b78:77d7 9b7b:7e87 9bc6:99d6
  9bde:91d4 9bec:60de 9bf6:6fb6 9c42:8f36 9c53:4fbb 9c62:71df 9c68:9104 9c6b:9df0 9c77:83cf 9cbc:5c10 9cbd:79e3
  9cd0:5a67 9d57:8f0b 9d5a:7b51 9dc4:62d0 9ea9:6062 9eef:75f9 9efd:6c4a 9f60:9b2e 9f66:9f17 9fcb:50ed 9fd8:5f0c
  a063:880f a077:62ce a0d5:7468 a0df:7162 a0e4:7250 a3c0:2400 a3c1:2401 a3c2:2402 a3c3:2403 a3c4:2404 a3c5:2405
  a3c6:2406 a3c7:2407 a3c8:2408 a3c9:2409 a3ca:240a a3cb:240b a3cc:240c a3cd:240d a3ce:240e a3cf:240f a3d0:2410
  a3d1:2411 a3d2:2412 a3d3:2413 a3d4:2414 a3d5:2415 a3d6:2416 a3d7:2417 a3d8:2418 a3d9:2419 a3da:241a a3db:241b
  a3dc:241c a3dd:241d a3de:241e a3df:241f a3e0:2421 c6cf:5ef4 c6d3:65e0 c6d5:7676 c6d7:96b6 c6de:3003 c6df:4edd
  c879:31cf c8a1:9fb0 c8a3:9fb1 f9fe:ffed fa5f:5029 fa66:507d fabd:5305 fac5:5344 fad5:537f fb48:5605 fbb8:5a77
  fbf3:5e75 fbf9:5ed0 fc4f:5f58 fc6c:60a4 fcb9:6490 fce2:6674 fcf1:675e fdb7:6c9c fdb8:6e1d fdbb:6e2f fdf1:716e
  fe52:732a fe6f:745c feaa:74e9 fedd:7809
`;

export const BIG5_EXTRAS = new Map(
  Array.from(ENTRIES.matchAll(/(\w+):(\w+)/g), ([, pair, codePoint]) => [
    Number(`0x${pair}`),
    Number(`0x${codePoint}`),
  ]),
);
