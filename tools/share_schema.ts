// Build-time tool: share_schema.ts INCLUDE_FOLDER SCHEMA TYPESCRIPT_FILE [HEADER NAMESPACE]
//
// Writes the enums of a Cap'n Proto schema, and the table of its struct `Limits`, as TypeScript and as plain
// C++. TypeScript also gets the names of each struct's fields. So no number or name is written down twice.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

interface Field {
  name: string;
  annotations?: { id: string; value: Record<string, string | number | null> }[];
}

interface SchemaNode {
  id: string;
  displayName: string;
  enum?: { enumerants: { name: string }[] };
  struct?: { fields?: Field[]; isGroup: boolean };
}

const [includes, schema, script, header, namespace] = process.argv.slice(2) as [
  string,
  string,
  string,
  string?,
  string?,
];
const capnp = (args: string[], input?: Buffer): Buffer =>
  execFileSync(`${includes}/../bin/capnp`, [...args, `-I${includes}`], { maxBuffer: 1 << 28, ...(input && { input }) });

function compile(): SchemaNode[] {
  // The converter refuses any AnyPointer, even the null that is the default value of a list or a struct.
  using folder = mkdtempDisposableSync(join(tmpdir(), "schema-"));
  const meta = join(folder.path, "schema.capnp");
  writeFileSync(meta, readFileSync(`${includes}/capnp/schema.capnp`, "utf8").replaceAll(":AnyPointer", ":Data"));
  const request = capnp(["compile", "-o-", schema]);
  return JSON.parse(capnp(["convert", "binary:json", meta, "CodeGeneratorRequest"], request).toString()).nodes;
}

const all = compile();
const nodes = all.filter(({ displayName }) => displayName.includes(`${basename(schema)}:`));

const nameOf = ({ displayName }: SchemaNode): string => displayName.split(/[:.]/).at(-1) as string;
const capital = (name: string): string => name.replace(/^./, (letter) => letter.toUpperCase());
const list = (items: unknown[]): string => items.map((item) => JSON.stringify(item)).join(", ");

function describeLimit({ name, annotations = [] }: Field) {
  const given = new Map(
    annotations.map(({ id, value }) => [all.find((node) => node.id === id), Object.values(value)[0]]),
  );
  const entry = (wanted: string) => [...given].find(([node]) => node && nameOf(node) === wanted);
  const suffix = /(Ms|Mb|Bytes)?$/.exec(name)?.[0] ?? "";
  return {
    key: name,
    unit: suffix || "Count",
    option: entry("option")?.[1] ?? "",
    help: entry("help")?.[1] ?? "",
    commandDefault: entry("commandDefault")?.[1] ?? 0,
    sandboxDefault: entry("sandboxDefault")?.[1] ?? 0,
    forHosts: entry("forHosts") !== undefined,
    forCalls: entry("forCalls") !== undefined,
    forWorkers: entry("forWorkers") !== undefined,
  };
}

const limits = nodes.find((node) => nameOf(node) === "Limits")?.struct?.fields?.map(describeLimit) ?? [];
const enums = nodes
  .flatMap((node) => (node.enum ? [{ name: nameOf(node), members: node.enum.enumerants.map((it) => it.name) }] : []))
  .sort((one, other) => one.name.localeCompare(other.name));

function limitsInCpp(): string {
  const row = ({ key, unit, ...rest }: (typeof limits)[number]) =>
    `    {Limit::k${capital(key.replace(unit, ""))}, "${key}", Unit::k${unit}, ${list(Object.values(rest))}},`;
  return `
enum class Limit : uint8_t { ${limits.map(({ key, unit }) => `k${capital(key.replace(unit, ""))}`).join(", ")} };
enum class Unit : uint8_t { kMs, kMb, kBytes, kCount };

struct LimitInfo {
  Limit limit;
  const char* key;
  Unit unit;
  const char* option;
  const char* help;
  double commandDefault;
  double sandboxDefault;
  bool forHosts;
  bool forCalls;
  bool forWorkers;
};

inline constexpr std::array<LimitInfo, ${limits.length}> kLimits{{
${limits.map(row).join("\n")}
}};

constexpr const LimitInfo& infoOf(Limit limit) { return kLimits.at(static_cast<size_t>(limit)); }

/** In the order of \`kLimits\`, each in its own unit. */
using LimitValues = std::array<double, kLimits.size()>;

/** The member of a host's \`Limits\` for one that is \`forHosts\`, and otherwise null. */
template <typename Given>
constexpr auto memberOf(Limit limit) {
  return std::to_array<decltype(&Given::${limits[0]?.key})>({${limits.map(({ key, forHosts }) => (forHosts ? `&Given::${key}` : "nullptr")).join(", ")}})[static_cast<size_t>(limit)];
}

LimitValues readLimits(const auto& reader) {
  return {${limits.map(({ key }) => `reader.get${capital(key)}()`).join(", ")}};
}

void writeLimits(const LimitValues& values, auto builder) {
${limits.map(({ key }, index) => `  builder.set${capital(key)}(values[${index}]);`).join("\n")}
}
`;
}

function asCpp(): string {
  const declarations = enums.map(
    ({ name, members }) => `
enum class ${name} : uint8_t { ${members.map((member) => `k${capital(member)}`).join(", ")} };
inline constexpr std::array<std::string_view, ${members.length}> k${name}Names{${list(members)}};
constexpr std::string_view nameOf(${name} value) { return k${name}Names.at(static_cast<size_t>(value)); }
`,
  );
  return `#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ${namespace} {
${declarations.join("")}${limits.length > 0 ? limitsInCpp() : ""}
}  // namespace ${namespace}
`;
}

function asTypeScript(): string {
  const declarations = enums.map(
    ({ name, members }) => `
export enum ${name} { ${members.map(capital).join(", ")} }
export type ${name}Name = ${members.map((member) => `"${member}"`).join(" | ")};
`,
  );
  for (const node of nodes) {
    const fields = node.struct?.fields?.map(({ name }) => name);
    if (fields && !nameOf(node).includes("$") && !node.struct?.isGroup) {
      declarations.push(`\nexport const fieldsOf${nameOf(node)} = [${list(fields)}] as const;\n`);
    }
  }
  const table = limits.map(({ key, forHosts, forCalls, forWorkers }) => ({ key, forHosts, forCalls, forWorkers }));
  return (
    declarations.join("") + (table.length > 0 ? `\nexport const LIMITS = ${JSON.stringify(table)} as const;\n` : "")
  );
}

function write(output: string, code: string): void {
  const text = `// Made from ${basename(schema)} by tools/share_schema.ts.\n${code}`;
  // An untouched file rebuilds nothing.
  if (!existsSync(output) || readFileSync(output, "utf8") !== text) writeFileSync(output, text);
}

write(script, asTypeScript());
if (header) write(header, asCpp());
