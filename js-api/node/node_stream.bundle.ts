// https://nodejs.org/api/stream.html, as the readable-stream package has it.
import {
  Duplex,
  PassThrough,
  Readable,
  Stream,
  setDefaultHighWaterMark,
  Transform,
  Writable,
} from "readable-stream/lib/stream.js";
import { standardWrites } from "../process/stdio.ts";
import { restoreNames } from "./node.bundle.ts";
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

restoreNames({ Duplex, PassThrough, Readable, Stream, Transform, Writable });
Object.assign(Readable, { fromWeb: readableFromWeb, toWeb: readableToWeb });
Object.assign(Writable, { fromWeb: writableFromWeb, toWeb: writableToWeb });
Object.assign(Duplex, { fromWeb: duplexFromWeb, toWeb: duplexToWeb });

for (const [stream, write] of standardWrites) {
  // This changes nothing if the script has frozen the stream.
  if (!Reflect.setPrototypeOf(stream, Writable.prototype)) continue;
  Reflect.apply(Writable, stream, [{ write, autoDestroy: false }]);
}

export { addAbortSignal, finished, pipeline, promises } from "readable-stream/lib/stream.js";
export { Duplex, PassThrough, Readable, Stream, Transform, Writable };
export default Stream;
