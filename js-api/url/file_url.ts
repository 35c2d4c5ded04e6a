import { resolveUrl } from "./url.ts";

const PREFIX = "file://";

/** `path` must be absolute. */
export function pathToFileUrl(path: string): string {
  let escaped = path;
  // What the URL parser would act on or drop. A regular expression would be compiled in every context.
  for (const special of "%?#\\ \n\r\t") {
    if (escaped.includes(special)) escaped = escaped.replaceAll(special, encodeURIComponent(special));
  }
  return resolveUrl(PREFIX + escaped) as string;
}

/** The query and fragment of a normalised URL. */
export function suffixOf(url: string): string {
  const beforeHash = url.split("#", 1)[0] as string;
  return url.slice((beforeHash.split("?", 1)[0] as string).length);
}

/** `url` must be normalised. */
export function fileUrlToPath(url: string): string {
  if (!url.startsWith(`${PREFIX}/`)) throw new TypeError(`${url} is not a file on this machine`);
  const path = url.slice(PREFIX.length, url.length - suffixOf(url).length);
  if (!path.includes("%")) return path;
  if (/%2f/i.test(path)) throw new TypeError(`${url} has an encoded slash in its path`);
  return decodeURIComponent(path.replace(/%(?![0-9a-f]{2})/gi, "%25"));
}

export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/")) || "/";
}
