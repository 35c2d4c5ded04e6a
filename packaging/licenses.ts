// Gathers the licences of all that the packages hold: `node licenses.ts ENVIRONMENT LIBRARY_FOLDER OUTPUT_FILE`.
import { globSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const [environment, libraryFolder, output] = process.argv.slice(2) as [string, string, string];
const root = join(import.meta.dirname, "..");

/** Linked statically or made of headers, so that no file of theirs shows. */
const COMPILED_IN = {
  conda: ["capnproto", "cli11", "fmt", "nanobind", "nlohmann_json", "websocketpp"],
  npm: ["node-addon-api"],
};

interface Work {
  name: string;
  version: string;
  license: string;
  source: string;
  files: string[];
}

interface CondaRecord {
  name: string;
  version: string;
  license: string;
  files: string[];
  extracted_package_dir: string;
}

const readJson = <T>(path: string): T => JSON.parse(readFileSync(path, "utf8"));
const filesIn = (folder: string, patterns: string[]) =>
  globSync(patterns, { cwd: folder })
    .map((path) => join(folder, path))
    .filter((path) => statSync(path).isFile())
    .sort();

function condaWorks(): Work[] {
  const libraries = readdirSync(libraryFolder).map((name) => `lib/${name}`);
  const records = filesIn(environment, ["conda-meta/*.json"]).map((path) => readJson<CondaRecord>(path));
  // GCC's libraries come with their exception to the GPL, but without the GPL, which this package has.
  const binutils = records.find(({ name }) => name.startsWith("binutils_impl")) as CondaRecord;
  const gpl = join(binutils.extracted_package_dir, "info/licenses/COPYING3");
  return records
    .filter(({ name, files }) => COMPILED_IN.conda.includes(name) || libraries.some((path) => files.includes(path)))
    .map(({ name, version, license, extracted_package_dir }) => ({
      name,
      version,
      license,
      source: "conda-forge",
      // They are not installed, and stay in the package manager's cache.
      files: filesIn(extracted_package_dir, ["{info,share}/licenses/**"]).concat(
        license.startsWith("GPL-3") ? gpl : [],
      ),
    }));
}

/** Only the archive for musl has it. The sysroot's package has its licences among its files. */
function glibc(): Work[] {
  if (!readdirSync(libraryFolder).includes("libc.so.6")) return [];
  const { version } = readJson<CondaRecord>(filesIn(environment, ["conda-meta/sysroot_*.json"])[0] as string);
  const files = filesIn(environment, ["*/sysroot/usr/share/licenses/glibc/*"]);
  return [{ name: "glibc", version, license: "LGPL-2.1-or-later", source: "conda-forge's sysroot", files }];
}

/** All that the runtime's scripts depend on, which is a little more than they use. */
function npmWorks(): Work[] {
  type Lock = { packages: Record<string, { version: string; license: string; dev?: boolean }> };
  return Object.entries(readJson<Lock>(join(root, "package-lock.json")).packages).flatMap(([path, entry]) => {
    const name = path.split("node_modules/").at(-1);
    if (!name || (entry.dev && !COMPILED_IN.npm.includes(name))) return [];
    const files = filesIn(join(root, path), ["{LICENSE,license,NOTICE,ThirdPartyNotice}*"]);
    return { name, version: entry.version, license: entry.license, source: "npm", files };
  });
}

function describe({ name, version, license, source, files }: Work): string {
  const texts = files.map((path) => readFileSync(path, "utf8").trimEnd());
  // SPDX's name for what SQLite has in place of a licence.
  if (license === "blessing")
    texts.push("Its authors have placed it in the public domain: https://sqlite.org/copyright.html");
  if (texts.length === 0) {
    throw new Error(`${name} has no licence file. If conda's cache was cleaned, remove .env/ to have it made again.`);
  }
  const rule = "=".repeat(80);
  return `${rule}\n${name} ${version} (${license}), from ${source}\n${rule}\n\n${texts.join("\n\n")}\n`;
}

const PREFACE = `Bulkhead includes the following works, each under its own licence. The source of each is available from
where it came. The shared libraries differ from the originals only in their tables for the dynamic loader, and in
having no debugging information. Node.js's licence covers V8 and the other parts of libnode.
`;
mkdirSync(dirname(output), { recursive: true });
writeFileSync(output, [PREFACE, ...[...condaWorks(), ...glibc(), ...npmWorks()].map(describe)].join("\n"));
