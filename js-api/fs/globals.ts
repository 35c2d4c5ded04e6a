import { defineLazy, loadBundle } from "../lazy/lazy.ts";
import { process } from "../process/process.ts";

defineLazy(process, "stdin", () => new (loadBundle<typeof import("./fs_streams.bundle.ts")>("fs_streams").Stdin)());
