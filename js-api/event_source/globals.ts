import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./event_source.bundle.ts")>("event_source", ["EventSource"]);
