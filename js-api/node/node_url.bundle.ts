// https://nodejs.org/api/url.html
import { fileUrlToPath, pathToFileUrl } from "../url/file_url.ts";
import { URLSearchParams } from "../url/search_params.ts";
import { URL } from "../url/url.ts";
import { domainToASCII, formatParts, parse, resolve, Url } from "./legacy_url.ts";
import { invalidArgType, nodeError, validateObject } from "./node.bundle.ts";
import { resolve as resolvePath } from "./node_path.bundle.ts";

export function fileURLToPath(input: unknown): string {
  const url = typeof input === "string" ? new URL(input) : input;
  if (!(url instanceof URL)) throw invalidArgType("path", "of type string or an instance of URL", input);
  if (url.protocol !== "file:") throw nodeError(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  return fileUrlToPath(url.href);
}

function pathToFileURL(path: string): URL {
  const absolute = resolvePath(path);
  return new URL(pathToFileUrl(path.endsWith("/") && absolute !== "/" ? `${absolute}/` : absolute));
}

function format(input: URL | Partial<Url> | string, { auth = true, fragment = true, search = true } = {}): string {
  if (typeof input === "string") return parse(input).format();
  validateObject(input, "urlObject");
  if (!(input instanceof URL)) return formatParts(input);
  const copy = new URL(input.href);
  return Object.assign(
    copy,
    !auth && { username: "", password: "" },
    !fragment && { hash: "" },
    !search && { search: "" },
  ).href;
}

export function urlToHttpOptions(url: URL): object {
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url;
  return {
    protocol,
    hostname: hostname.startsWith("[") ? hostname.slice(1, -1) : hostname,
    hash,
    search,
    pathname,
    path: pathname + search,
    href,
    ...(port !== "" && { port: Number(port) }),
    ...((username || password) && { auth: `${decodeURIComponent(username)}:${decodeURIComponent(password)}` }),
  };
}

export default {
  URL,
  URLSearchParams,
  Url,
  domainToASCII,
  fileURLToPath,
  format,
  parse,
  pathToFileURL,
  resolve,
  urlToHttpOptions,
};
