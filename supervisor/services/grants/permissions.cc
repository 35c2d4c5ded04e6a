#include "supervisor/services/grants/permissions.h"

#include <fmt/format.h>

#include <algorithm>

namespace bulkhead {
namespace {

using namespace std::string_literals;

/** Replaces `rules`, unless `wanted` is unset. `take` adds an entry to them, and says whether the owner has it. */
template <typename Rules, typename Take>
ipc::Result<> replace(Rules& rules, const Narrowing::List& wanted, std::string_view key, std::string_view ownerName,
                      Take take) {
  if (!wanted) return {};
  rules = {};
  for (const std::string& entry : *wanted) {
    try {
      if (entry.empty() || entry.contains('\0')) throw std::invalid_argument("entries that are not empty");
      if (take(rules, entry)) continue;
    } catch (const std::invalid_argument& expected) {
      return ipc::fail(EINVAL, fmt::format("permissions.{} takes {}, not \"{}\"", key, expected.what(), entry));
    }
    return ipc::fail(EACCES,
                     fmt::format("permissions.{} can only narrow, and {} does not have \"{}\"; --{}{} grants it", key,
                                 ownerName, entry, key == "imports" ? "" : "allow-", key));
  }
  return {};
}

auto takePath(const PathRules& owner, const std::string& cwd) {
  return [&](PathRules& rules, const std::string& entry) {
    const std::string spelled = normalPath(cwd, entry);
    rules.grants.push_back({.spelled = spelled, .real = owner.unalias(spelled)});
    return owner.covers(rules.grants.back().real);
  };
}

/** "*" stands for what the bare option grants. */
std::string spelledAsOption(const std::string& host) { return host == "*" ? "" : host; }

template <typename Rules>
auto takeHost(const Rules& owner) {
  return [&](Rules& rules, const std::string& entry) {
    Rules one;
    one.add(spelledAsOption(entry));
    rules.add(spelledAsOption(entry));
    return owner.includes(one);
  };
}

}  // namespace

void Permissions::addVariable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  env[name] = value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

bool Permissions::reachesCodeIn(const std::filesystem::path& folder) const {
  // No grant can be for a file of this name alone, so it stands for all the code in the folder.
  return refusalOfImport(folder / "\0.js"s).empty();
}

std::vector<std::string> Permissions::variables() const {
  std::vector<std::string> set;
  for (const auto& [name, value] : env) {
    if (value) set.push_back(name + '=' + *value);
  }
  return set;
}

size_t Permissions::bytes() const {
  constexpr size_t kRuleBytes = 384;
  size_t total = kRuleBytes * (net.size() + listen.size());
  for (const auto& grant : read.grants) total += kRuleBytes + grant.spelled.size() + grant.real.size();
  for (const auto& grant : write.grants) total += kRuleBytes + grant.spelled.size() + grant.real.size();
  for (const auto& [name, value] : env) total += kRuleBytes + name.size() + (value ? value->size() : 0);
  // A std::filesystem::path keeps each of its names apart too.
  for (const auto& folder : imports.folders) total += kRuleBytes + (32 * folder.native().size());
  return total;
}

ipc::Result<Permissions> narrow(const Permissions& owner, const Narrowing& wanted, const std::string& cwd,
                                std::string_view ownerName) {
  const auto takeVariable = [&](auto& env, const std::string& name) {
    const auto found = owner.env.find(name);
    if (found != owner.env.end()) env.insert(*found);
    return found != owner.env.end();
  };
  const auto takeFolder = [&](auto& folders, const std::string& entry) {
    folders.emplace_back(owner.read.unalias(normalPath(cwd, entry)));
    return owner.reachesCodeIn(folders.back());
  };
  Permissions given = owner;
  if (wanted.imports) given.imports.script.clear();
  return replace(given.read, wanted.read, "read", ownerName, takePath(owner.read, cwd))
      .and_then([&] { return replace(given.write, wanted.write, "write", ownerName, takePath(owner.write, cwd)); })
      .and_then([&] { return replace(given.net, wanted.net, "net", ownerName, takeHost(owner.net)); })
      .and_then([&] { return replace(given.listen, wanted.listen, "listen", ownerName, takeHost(owner.listen)); })
      .and_then([&] { return replace(given.env, wanted.env, "env", ownerName, takeVariable); })
      .and_then([&] { return replace(given.imports.folders, wanted.imports, "imports", ownerName, takeFolder); })
      .transform([&] { return std::move(given); });
}

ipc::Result<Permissions> grant(const Narrowing& wanted, const std::string& cwd) {
  Permissions all;
  const auto each = [](const Narrowing::List& list, auto add) {
    for (const std::string& entry : list.value_or(std::vector<std::string>())) {
      try {
        add(entry);
      } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): `narrow` says what is wrong with it.
      }
    }
  };
  each(wanted.read, [&](const std::string& path) { all.read.add(normalPath(cwd, path)); });
  each(wanted.write, [&](const std::string& path) { all.write.add(normalPath(cwd, path)); });
  each(wanted.net, [&](const std::string& host) { all.net.add(spelledAsOption(host)); });
  each(wanted.listen, [&](const std::string& port) { all.listen.add(spelledAsOption(port)); });
  each(wanted.env, [&](const std::string& name) { all.addVariable(name); });
  Narrowing resolved = wanted;
  resolved.imports.emplace();
  each(wanted.imports, [&](const std::string& path) {
    std::error_code ignored;
    resolved.imports->push_back(path.empty() ? "" : std::filesystem::weakly_canonical(normalPath(cwd, path), ignored));
    if (!resolved.imports->back().empty()) all.imports.folders.emplace_back(resolved.imports->back());
  });
  return narrow(all, resolved, cwd, "the host");
}

}  // namespace bulkhead
