import { internal } from "../../internals.ts";

type Web = typeof import("../../../url/file_url.ts");

const { fileURLToPath, pathToFileURL } = internal("internal/url");

export const fileUrlToPath: Web["fileUrlToPath"] = fileURLToPath;
export const pathToFileUrl: Web["pathToFileUrl"] = (path) => pathToFileURL(path).href;
