import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./locks.bundle.ts")>("locks", ["Lock", "LockManager"]);
