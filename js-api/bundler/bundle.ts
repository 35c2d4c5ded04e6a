// Builds the runtime's scripts: `node bundle.ts OUTPUT_FOLDER`.
//
// runtime.js and inspect.js go into the snapshot. Each NAME.bundle.ts becomes bundles/NAME.js, which
// lazy.ts loads on first use. What a bundle imports from the snapshot or from another bundle's entry
// stays an import, so that each module exists once. Each FOLDER/globals.ts is run for the snapshot.
// The folder real_node/ gets the same for the other kind of context, with only the bundles that it needs.
import { constants, existsSync, globSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative, resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { readAmended } from "./amend.ts";
import { INSPECT } from "./amendments/inspect.ts";
import { STREAMS } from "./amendments/streams.ts";
import { COMPILER, STRIPPER } from "./amendments/typescript.ts";
import { URL_PATTERN } from "./amendments/urlpattern.ts";

const root = dirname(import.meta.dirname);
const folder = resolve(process.argv[2] ?? ".");
/** The runtime keeps its own reference to these, since a script may use their names for something else. */
const STANDARD = `Array, ArrayBuffer, BigInt, Boolean, DataView, Date, Error, Function, JSON, Map, Math, Number, Object,
  Promise, Proxy, RangeError, Reflect, RegExp, Set, String, Symbol, SyntaxError, TypeError, Uint8Array, WeakMap, WeakRef,
  WeakSet`.replace(/\s/g, "");
const ENDING = ".bundle.ts";
const find = (pattern: string) => globSync(pattern, { cwd: root }).sort();
const entries = find(`**/*${ENDING}`);
const nameOf = (entry: string) => basename(entry, ENDING);

/** What the npm packages in bundles get in place of the packages that they ask for. */
const SUBSTITUTES: Record<string, string> = {
  "abort-controller": "#globals",
  buffer: "node:buffer",
  events: "node:events",
  "process/": "node:process",
  stream: "node:stream",
  "string_decoder/": "node:string_decoder",
};

/** These are small and keep no state, so they are not worth sharing. A schema's enums then become plain numbers. */
const isCopiedIntoEach = (path: string) => path.endsWith(".capnp.ts") || path.includes("/@jridgewell/");

async function bundle(entry: string, options: BuildOptions): Promise<{ text: string; inputs: string[] }> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    target: "esnext",
    // Its plain JavaScript: the WebAssembly build takes longer to start than most files take to scan.
    alias: { "cjs-module-lexer": "../node_modules/cjs-module-lexer/lexer.js" },
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: "none",
    define: Object.fromEntries(Object.entries(constants).map(([name, value]) => [`PROCESSOR.${name}`, `${value}`])),
    ...options,
    bundle: true,
    metafile: true,
    write: false,
  });
  // esbuild leaves other characters only in regular expressions, where an escape means the same.
  const toEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return {
    text: outputFiles[0]?.text.replace(/[\u0080-\uffff]/g, toEscape) ?? "",
    inputs: Object.keys(metafile.inputs),
  };
}

/** What differs between the two kinds of context. */
interface Kind {
  hooks: string;
  bundles: string[];
  output: string;
  /** What the runtime has although its hooks do not import it. */
  imports: string[];
  /** More members of `coreModules`. */
  members: string[];
  plugins: Plugin[];
  options: BuildOptions;
}

/** The script that is there from the start, which lends bundles the modules at `lent`. */
function bundleRuntime(kind: Kind, lent: string[]): ReturnType<typeof bundle> {
  const imports = lent.map((path, i) => `import * as module${i} from "./${path}";`);
  const members = [...lent.map((path, i) => `get "${path}"() { return module${i}; }`), ...kind.members];
  const contents = `${kind.imports.map((path) => `import "./${path}";`).join("")} ${imports.join("")}
    export const coreModules = { __proto__: null, "#standard": [${STANDARD}], "#globals": globalThis, ${members} };
    export const bundleNames = ${JSON.stringify(kind.bundles.map(nameOf))};`;
  const coreModules: Plugin = {
    name: "core-modules",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^#core-modules$/ }, ({ path }) => ({ path, namespace: "generated" }));
      onLoad({ filter: /./, namespace: "generated" }, () => ({ contents, resolveDir: root }));
    },
  };
  const plugins = [...kind.plugins, coreModules];
  return bundle(kind.hooks, { format: "iife", globalName: "hooks", plugins, ...kind.options });
}

function shareModules(core: Set<string>, lent: Set<string>): Plugin {
  return {
    name: "share-modules",
    setup({ onResolve }) {
      onResolve({ filter: /^[a-z]/ }, ({ path, importer }) => {
        const substitute = SUBSTITUTES[path];
        return substitute && importer.includes("/node_modules/") ? { path: substitute, external: true } : undefined;
      });
      onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir, kind }) => {
        const file = relative(root, join(resolveDir, path));
        if (kind === "entry-point") return undefined;
        if (file.endsWith(ENDING)) return { path: basename(file, ENDING), external: true };
        if (!core.has(file) || isCopiedIntoEach(file)) return undefined;
        lent.add(file);
        return { path: file, external: true };
      });
    },
  };
}

const amendPackages: Plugin = {
  name: "amend-packages",
  setup({ onLoad }) {
    for (const amendments of [COMPILER, STREAMS, STRIPPER, URL_PATTERN]) {
      onLoad({ filter: amendments.file }, ({ path }) => ({
        contents: readAmended(path, amendments),
        resolveDir: amendments.prelude ? root : dirname(path),
      }));
    }
  },
};

/** Returns the snapshot's modules that they import. */
async function writeBundles(kind: Kind, core: Set<string>): Promise<string[]> {
  rmSync(join(kind.output, "bundles"), { recursive: true, force: true });
  mkdirSync(join(kind.output, "bundles"), { recursive: true });
  const lent = new Set<string>();
  const owners = new Map<string, string>();
  for (const entry of kind.bundles) {
    const { text, inputs } = await bundle(entry, {
      format: "cjs",
      // Scripts never see its names, which would be megabytes.
      minifyIdentifiers: nameOf(entry) === "compiler",
      plugins: [...kind.plugins, shareModules(core, lent), amendPackages],
    });
    for (const input of inputs.filter((path) => !isCopiedIntoEach(path))) {
      if (owners.has(input)) throw new Error(`${input} is in both ${owners.get(input)} and ${entry}`);
      owners.set(input, entry);
    }
    const wrapped = `(function (${STANDARD}) {${text}})(...require("#standard"));`;
    writeFileSync(join(kind.output, "bundles", `${nameOf(entry)}.js`), wrapped, { flag: "wx" });
  }
  return [...lent].sort();
}

function inspectScript(): string {
  const source = readAmended(createRequire(import.meta.url).resolve("node-inspect-extracted"), INSPECT);
  return `(function (engine) { const module = {}, exports = {};\n${source}\nreturn module.exports; })`;
}

/** Writes its bundles, and returns its runtime. */
async function buildKind(kind: Kind): Promise<string> {
  const core = new Set((await bundleRuntime(kind, [])).inputs);
  return (await bundleRuntime(kind, await writeBundles(kind, core))).text;
}

const text = await buildKind({
  hooks: "hooks.ts",
  bundles: entries,
  output: folder,
  imports: find("*/globals.ts"),
  members: [],
  plugins: [],
  options: {},
});
writeFileSync(join(folder, "inspect.js"), inspectScript());
writeFileSync(
  join(folder, "runtime.js"),
  `(function (bulkheadNative, bulkheadInspect) { "use strict"; const {${STANDARD}} = globalThis;\n${text}\nreturn hooks; })`,
);

const nodesInstead: Plugin = {
  name: "nodes-instead",
  setup({ onResolve }) {
    onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) => {
      const instead = join(root, "real_node/instead", relative(root, join(resolveDir, path)));
      return existsSync(instead) ? { path: instead } : undefined;
    });
  },
};

const forNode = join(folder, "real_node");
const ON_NODE = ["cell_syntax", "compiler", "fetch_bridge", "hosted", "typescript"];
const onNode = await buildKind({
  hooks: "real_node/hooks.ts",
  bundles: entries.filter((entry) => ON_NODE.includes(nameOf(entry))),
  output: forNode,
  // Several bundles need these.
  imports: ["errors/frames.ts", "modules/source_kinds.ts"],
  members: ["buffer", "http", "stream"].map((id) => `get node_${id}() { return bulkheadRequire("${id}"); }`),
  plugins: [nodesInstead],
  // For `unquoted`, and for the lines that Node.js still quotes.
  options: { minifyWhitespace: false, minifySyntax: false },
});
// Node.js quotes the line that an uncaught error came from, unless that has this mark.
const unquoted = onNode.replace(/(\bthrow |\bnative\w*\.).*[;{(]$/gm, "$& // node-do-not-add-exception-line");
writeFileSync(
  join(forNode, "bundles/runtime.js"),
  `"use strict"; const bulkheadNative = module, bulkheadRequire = require, {${STANDARD}} = globalThis;\n${unquoted}\nreturn hooks;`,
);
writeFileSync(join(forNode, "snapshot.js"), (await bundle("real_node/snapshot.ts", { platform: "node" })).text);
