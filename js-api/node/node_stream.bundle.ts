// https://nodejs.org/api/stream.html, as the readable-stream package has it.
import { Duplex, Readable, Stream, setDefaultHighWaterMark, Writable } from "readable-stream/lib/stream.js";
import { standardStreams } from "../process/stdio.ts";
import {
  duplexFromWeb,
  duplexToWeb,
  readableFromWeb,
  readableToWeb,
  writableFromWeb,
  writableToWeb,
} from "./web_adapters.ts";

// As in Node.js since version 22.
setDefaultHighWaterMark(false, 64 * 1024);

Object.assign(Readable, { fromWeb: readableFromWeb, toWeb: readableToWeb });
Object.assign(Writable, { fromWeb: writableFromWeb, toWeb: writableToWeb });
Object.assign(Duplex, { fromWeb: duplexFromWeb, toWeb: duplexToWeb });

for (const stream of standardStreams) {
  const { write } = stream;
  // This changes nothing if the script has frozen the stream.
  if (!Reflect.setPrototypeOf(stream, Writable.prototype)) continue;
  Reflect.apply(Writable, stream, [{ write, autoDestroy: false }]);
}

export { addAbortSignal, finished, PassThrough, pipeline, promises, Transform } from "readable-stream/lib/stream.js";
export { Duplex, Readable, Stream, Writable };
export default Stream;
