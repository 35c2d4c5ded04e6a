import { defineLazyGlobals } from "../lazy/lazy.ts";
import { defineHidden } from "../webidl.ts";
import { atob, btoa } from "./base64.ts";
import { TextDecoder } from "./text_decoder.ts";
import { TextEncoder } from "./text_encoder.ts";

defineHidden(globalThis, "TextDecoder", TextDecoder);
defineHidden(globalThis, "TextEncoder", TextEncoder);
Object.assign(globalThis, { atob, btoa });
defineLazyGlobals<typeof import("./text_streams.bundle.ts")>("text_streams", [
  "TextDecoderStream",
  "TextEncoderStream",
]);
