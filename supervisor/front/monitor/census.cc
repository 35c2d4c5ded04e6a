#include "supervisor/front/monitor/census.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace bulkhead::monitor {
namespace {

std::vector<bool> findMatches(const std::vector<Sighting>& contexts, const std::vector<std::optional<size_t>>& owners,
                              std::string_view text) {
  std::vector<bool> matches(contexts.size());
  for (size_t i = 0; i < contexts.size(); i++) {
    matches[i] = contexts[i].id.contains(text) || contexts[i].name.contains(text) || (owners[i] && matches[*owners[i]]);
  }
  for (size_t i = contexts.size(); i-- > 0;) {
    if (matches[i] && owners[i]) matches[*owners[i]] = true;
  }
  return matches;
}

}  // namespace

std::vector<std::optional<size_t>> findOwners(const std::vector<Sighting>& contexts) {
  std::unordered_map<std::string_view, size_t> indices;
  std::vector<std::optional<size_t>> owners;
  for (const Sighting& context : contexts) {
    const auto found = indices.find(context.parent);
    owners.push_back(found != indices.end() ? std::optional(found->second) : std::nullopt);
    indices.emplace(context.id, owners.size() - 1);
  }
  return owners;
}

std::vector<Branch> arrangeAsTree(const std::vector<Sighting>& contexts, std::string_view filter,
                                  const std::function<bool(size_t, size_t)>& goesFirst) {
  const auto owners = findOwners(contexts);
  const std::vector<bool> matches = findMatches(contexts, owners, filter);
  const size_t root = contexts.size();
  std::vector<std::vector<size_t>> workers(contexts.size() + 1);
  for (size_t i = 0; i < contexts.size(); i++) {
    if (matches[i]) workers[owners[i].value_or(root)].push_back(i);
  }

  // Not by recursion: a script decides how deep it goes.
  std::vector<Branch> tree;
  std::vector<Branch> ahead;
  const auto descend = [&](size_t owner, size_t depth) {
    std::ranges::stable_sort(workers[owner], goesFirst);
    for (const size_t worker : workers[owner] | std::views::reverse) {
      ahead.push_back({.index = worker, .depth = depth, .isLast = worker == workers[owner].back()});
    }
  };
  descend(root, 0);
  while (!ahead.empty()) {
    tree.push_back(ahead.back());
    ahead.pop_back();
    descend(tree.back().index, tree.back().depth + 1);
  }
  return tree;
}

}  // namespace bulkhead::monitor
