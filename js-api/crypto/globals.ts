import { declareSerializables } from "../clone/clone.ts";
import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./crypto.bundle.ts")>("crypto", ["Crypto", "crypto"]);
defineLazyGlobals<typeof import("./subtle.bundle.ts")>("subtle", ["CryptoKey", "SubtleCrypto"]);
declareSerializables("subtle", ["CryptoKey"]);
