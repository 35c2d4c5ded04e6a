// https://fetch.spec.whatwg.org/#handle-content-codings
import { loadBundle } from "../lazy/lazy.ts";
import type { Source } from "./body.ts";
import { networkError } from "./errors.ts";

type Codecs = typeof import("../compression/codec.bundle.ts");
type Format = ConstructorParameters<Codecs["Codec"]>[0];

const FORMATS = new Map<string, Format>([
  ["gzip", "gzip"],
  ["x-gzip", "gzip"],
  ["deflate", "deflate"],
  ["br", "brotli"],
]);
/** Each holds memory of its own. */
const MAX_CODINGS = 4;

/** Decompresses only as much as is read, so a small reply cannot become a large buffer. */
function decompress(source: Source, format: Format): Source {
  let codec: InstanceType<Codecs["Codec"]> | undefined;
  let output: Iterator<Uint8Array> = [].values();
  let ended = false;

  function start(firstByte: number): InstanceType<Codecs["Codec"]> {
    // Some servers leave out the zlib header, whose first byte names the method 8.
    const isRaw = format === "deflate" && (firstByte & 0x0f) !== 8;
    return new (loadBundle<Codecs>("codec").Codec)(isRaw ? "deflate-raw" : format, "decompress");
  }

  function cancel(reason: unknown): void {
    ended = true;
    output = [].values();
    codec?.close();
    source.cancel(reason);
  }

  function next(): Uint8Array | undefined {
    try {
      return output.next().value;
    } catch (cause) {
      cancel(cause);
      throw networkError(cause, "terminated");
    }
  }

  async function read(): Promise<Uint8Array | undefined> {
    let chunk = next();
    while (!chunk && !ended) {
      const input = await source.read();
      if (input) codec ??= start(input[0] as number);
      else ended = true;
      if (codec) output = input ? codec.push(input) : codec.finish();
      chunk = next();
    }
    return chunk;
  }

  return { read, cancel };
}

/** A coding that is not known leaves the bytes as they came. */
export function decodeContent(source: Source, contentEncoding: string | undefined): Source {
  if (contentEncoding === undefined) return source;
  const formats = contentEncoding.split(",").map((coding) => FORMATS.get(coding.trim().toLowerCase()));
  if (formats.includes(undefined)) return source;
  if (formats.length <= MAX_CODINGS) return (formats as Format[]).reduceRight(decompress, source);
  source.cancel(undefined);
  throw networkError(new RangeError(`the reply has more than ${MAX_CODINGS} content codings`));
}
