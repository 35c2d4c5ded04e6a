// https://nodejs.org/api/stream.html#streams-promises-api
export { promises as default } from "./node_stream.bundle.ts";
