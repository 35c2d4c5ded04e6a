import { defineLazyGlobals } from "../lazy/lazy.ts";

defineLazyGlobals<typeof import("./urlpattern.bundle.ts")>("urlpattern", ["URLPattern"]);
