// The encodings other than UTF-8. The standard's own decoders find where each character and each error
// ends, which ICU's converters do differently. ICU supplies the tables.
import { LABELS } from "./labels.ts";
import { MULTI_BYTE } from "./multi_byte.ts";
import { singleByteDecoder } from "./single_byte.ts";
import { SteppingDecoder } from "./stepping_decoder.ts";
import { type Encoding, UTF_8 } from "./text_decoder.ts";
import { Utf16Decoder } from "./utf16.ts";

function encodingNamed(name: string): Encoding {
  if (name === UTF_8.name) return UTF_8;
  if (name.startsWith("utf-16")) return { name, createDecoder: () => new Utf16Decoder(name === "utf-16be") };
  const createStep = MULTI_BYTE[name];
  return { name, createDecoder: () => (createStep ? new SteppingDecoder(createStep()) : singleByteDecoder(name)) };
}

const byLabel = new Map<string, Encoding>();
for (const [name, labels] of Object.entries(LABELS)) {
  const encoding = encodingNamed(name);
  for (const label of `${name} ${labels}`.trim().split(" ")) byLabel.set(label, encoding);
}

export function findByLabel(label: string): Encoding | undefined {
  // Only ASCII's white space is trimmed, and only its letters are folded.
  const [, trimmed = ""] = /^[\t\n\f\r ]*([!-~]+)[\t\n\f\r ]*$/.exec(label) ?? [];
  return byLabel.get(trimmed.toLowerCase());
}
