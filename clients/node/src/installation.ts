// Finds the parts of the package that are not JavaScript, which a bundler leaves behind, and loads the addon.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const ADDON = "dist/bulkhead.node";
const OLDEST_GLIBC = "2.34";
// A bundler copies this in.
const { version } = require("../package.json") as { version: string };

/** Where an `import "bulkhead"` in that folder would look. A bundler would take `require.resolve` for its own. */
function placesFrom(folder: string): string[] {
  return [join(folder, "node_modules/bulkhead"), ...(folder === "/" ? [] : placesFrom(dirname(folder)))];
}

function findPackage(): string {
  // A bundle that is an ES module has none, and webpack may make one up.
  const here = typeof __dirname === "string" ? resolve(__dirname) : "/";
  const hasAddon = (folder: string) => existsSync(join(folder, ADDON));
  if (hasAddon(dirname(here))) return dirname(here);

  const main = process.argv[1] ?? "";
  const places = [...placesFrom(here), ...(existsSync(main) ? placesFrom(dirname(realpathSync(main))) : [])];
  const isOurs = (folder: string) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).version === version;
  const found = places.filter(hasAddon).find(isOurs);
  if (found) return found;
  throw new Error(
    `bulkhead ${version} has been bundled, and its programs are in no node_modules/bulkhead beside the bundle or ` +
      "above it. Install that version there, or leave the package out of the bundle: --external:bulkhead for esbuild, " +
      'externals: { bulkhead: "commonjs bulkhead" } for webpack.',
  );
}

/** The loader's own message names only a file or a symbol. */
function explain(cause: unknown): unknown {
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  const glibc = header.glibcVersionRuntime;
  if (glibc && glibc.localeCompare(OLDEST_GLIBC, "en", { numeric: true }) >= 0) return cause;
  const found = glibc ? `glibc ${glibc}` : "another C library, such as Alpine's musl";
  return new Error(`bulkhead needs glibc ${OLDEST_GLIBC} or later, as in node:24-slim, and this Node.js has ${found}`);
}

const folder = findPackage();

export const PROGRAM = join(folder, "runtime/bin/bulkhead");

/** Not by `require`, whose cache would give one state to two copies of the package, as a test runner may make. */
export function loadAddon(): unknown {
  const addon = { exports: {} };
  try {
    process.dlopen(addon, join(folder, ADDON));
  } catch (error) {
    throw explain(error);
  }
  return addon.exports;
}
