import "./object_urls.ts";
import { declareSerializables } from "../clone/clone.ts";
import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./blob.bundle.ts")>("blob", ["Blob", "File"]);
defineLazyGlobals<typeof import("./file_reader.bundle.ts")>("file_reader", ["FileReader"]);
defineLazyGlobals<typeof import("./progress_event.bundle.ts")>("progress_event", ["ProgressEvent"]);
declareSerializables("blob", ["Blob", "File"]);
