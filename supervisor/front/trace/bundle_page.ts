// Makes one HTML text of page/ and its libraries, as a C++ string: `node bundle_page.ts OUTPUT`.
// It ends where the JSON of a trace begins.
import { createHash } from "node:crypto";
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const folder = join(import.meta.dirname, "page");
const { outputFiles, metafile } = await build({
  absWorkingDir: folder,
  entryPoints: ["main.tsx", "page.css"],
  outdir: "out",
  bundle: true,
  format: "esm",
  minify: true,
  legalComments: "none",
  metafile: true,
  write: false,
});
const textOf = (ending: string) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
const [script, style] = [textOf(".js"), textOf(".css")];

/** A page is passed on alone, so it carries its libraries' licences. */
function licences(): string {
  const inputs = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []));
  return [...packages]
    .map((path) => {
      const [file] = globSync("LICENSE*", { cwd: resolve(folder, path) });
      if (!file) throw new Error(`${path} has no licence file`);
      return `${path.split("/").at(-1)}\n\n${readFileSync(resolve(folder, path, file), "utf8").trim()}`;
    })
    .join("\n\n\n");
}

const notices = licences();
if (/<\/(script|style)|<!--|-->/i.test(script + style + notices))
  throw new Error("The page's text would end its element");

// Nothing runs but this script, and nothing is fetched, whatever the trace holds.
const hashOf = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; img-src data:`;

const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Bulkhead trace</title>
<!-- This page includes the following works.

${notices}
-->
<style>${style}</style>
<script type="module">${script}</script>
<body>
<noscript>This page needs JavaScript to show its trace.</noscript>
<script type="application/json" id="trace">
`;
writeFileSync(process.argv[2] as string, `R"page(${page})page"\n`);
