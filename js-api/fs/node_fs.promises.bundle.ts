// https://nodejs.org/api/fs.html#promises-api
import { promises } from "./node_fs.bundle.ts";

export default promises;
