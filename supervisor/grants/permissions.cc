#include "supervisor/grants/permissions.h"

#include <fmt/format.h>

#include <algorithm>

namespace bulkhead {
namespace {

using namespace std::string_literals;

/** Replaces `rules`, unless `wanted` is unset. `take` adds an entry to them, and says whether the owner has it. */
template <typename Rules, typename Take>
ipc::Result<> replace(Rules& rules, const Narrowing::List& wanted, std::string_view key, Take take) {
  if (!wanted) return {};
  rules = {};
  for (const std::string& entry : *wanted) {
    try {
      if (entry.empty() || entry.contains('\0')) throw std::invalid_argument("entries that are not empty");
      if (take(rules, entry)) continue;
    } catch (const std::invalid_argument& expected) {
      return ipc::fail(EINVAL, fmt::format("permissions.{} takes {}, not \"{}\"", key, expected.what(), entry));
    }
    return ipc::fail(EACCES, fmt::format("permissions.{} can only narrow, and the worker's owner does not have "
                                         "\"{}\"; --{}{} grants it to a tab",
                                         key, entry, key == "imports" ? "" : "allow-", key));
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

template <typename Rules>
auto takeHost(const Rules& owner) {
  return [&](Rules& rules, const std::string& entry) {
    Rules one;
    one.add(entry);
    rules.add(entry);
    return owner.includes(one);
  };
}

}  // namespace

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

ipc::Result<Permissions> narrow(const Permissions& owner, const Narrowing& wanted, const std::string& cwd) {
  const auto takeVariable = [&](auto& env, const std::string& name) {
    const auto found = owner.env.find(name);
    if (found != owner.env.end()) env.insert(*found);
    return found != owner.env.end();
  };
  const auto takeFolder = [&](auto& folders, const std::string& entry) {
    folders.emplace_back(owner.read.unalias(normalPath(cwd, entry)));
    // No grant can be for a file of this name alone, so it stands for all the code in the folder.
    return owner.refusalOfImport(folders.back() / "\0.js"s).empty();
  };
  Permissions given = owner;
  if (wanted.imports) given.imports.script.clear();
  return replace(given.read, wanted.read, "read", takePath(owner.read, cwd))
      .and_then([&] { return replace(given.write, wanted.write, "write", takePath(owner.write, cwd)); })
      .and_then([&] { return replace(given.net, wanted.net, "net", takeHost(owner.net)); })
      .and_then([&] { return replace(given.listen, wanted.listen, "listen", takeHost(owner.listen)); })
      .and_then([&] { return replace(given.env, wanted.env, "env", takeVariable); })
      .and_then([&] { return replace(given.imports.folders, wanted.imports, "imports", takeFolder); })
      .transform([&] { return std::move(given); });
}

}  // namespace bulkhead
