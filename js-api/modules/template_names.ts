// What a template has loaded is there by its name in the template's copies.
import { embedding } from "../embedding/embedding.ts";
import { job } from "../global/job.ts";
import { fileUrlToPath, pathToFileUrl } from "../url/file_url.ts";

/** The packages that a template's set-up has asked for: by each name, a URL for `import` and a path for `require`. */
export const namedByTemplate = new Map<string, { import?: string; require?: string }>();

export function isInPackage(pathOrUrl: string): boolean {
  return pathOrUrl.includes("/node_modules/");
}

/** A name that a template's own code has asked for means the same in its copies, wherever they are. */
export function asInTemplate(specifier: string, from: string, verb: "import" | "require", find: () => string): string {
  if (embedding.isTemplate()) {
    const found = find();
    const isOfSetUp = !/^(file:|\/)/.test(from) || from === job.url || from === job.path;
    if (isOfSetUp && /^(file:|\/)/.test(found))
      namedByTemplate.set(specifier, { ...namedByTemplate.get(specifier), [verb]: found });
    return found;
  }
  const named = isInPackage(from) ? undefined : namedByTemplate.get(specifier);
  if (!named) return find();
  return (
    named[verb] ?? (verb === "import" ? pathToFileUrl(named.require as string) : fileUrlToPath(named.import as string))
  );
}
