import { declareSerializables } from "../clone/clone.ts";
import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./quota_exceeded.bundle.ts")>("quota_exceeded", ["QuotaExceededError"]);
declareSerializables("quota_exceeded", ["QuotaExceededError"]);
