// https://nodejs.org/api/assert.html#strict-assertion-mode
export { strict as default } from "./node_assert.bundle.ts";
