import { loadBuiltin } from "../lazy/lazy.ts";

export default loadBuiltin("node:path");
