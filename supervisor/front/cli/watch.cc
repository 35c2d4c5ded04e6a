#include "supervisor/front/cli/watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "supervisor/base/figures.h"
#include "supervisor/base/terminal.h"
#include "supervisor/front/cli/report.h"
#include "supervisor/front/monitor/watcher.h"
#include "supervisor/process/procfs.h"
#include "supervisor/process/zygote.h"

namespace bulkhead {
namespace {

using monitor::Sighting;

constexpr size_t kDeepestIndent = 10;

/** The name comes last, since it alone may have spaces. */
std::string tableOf(const std::vector<ListedContext>& listed) {
  size_t idWidth = std::string_view("PARENT").size();
  for (const ListedContext& item : listed) {
    idWidth = std::max({idWidth, item.context.id.size(), item.context.parent.size()});
  }
  const auto row = [idWidth](const std::array<std::string, 10>& cells) {
    return fmt::format("{:{}}  {:{}}  {:8} {:>6}  {:>6}  {:>6} {:>6}  {:>6}  {:>6}  {}\n", cells[0], idWidth, cells[1],
                       idWidth, cells[2], cells[3], cells[4], cells[5], cells[6], cells[7], cells[8], cells[9]);
  };
  std::string table = row({"ID", "PARENT", "STATE", "FOR", "CPU", "MEMORY", "LIMIT", "DELAY", "UNREAD", "NAME"});
  for (const auto& [context, depth, stack] : listed) {
    table += row({context.id, context.parent.empty() ? "-" : context.parent, context.state,
                  shortDuration(context.lasted), shortDuration(context.cpu), shortSize(context.bytes),
                  context.limitBytes ? shortSize(*context.limitBytes) : "-", shortDuration(context.loopDelay),
                  std::to_string(context.unreadMessages),
                  std::string(2 * std::min(depth, kDeepestIndent), ' ') + escapeName(context.name)});
    if (!stack) continue;
    for (const std::string& line : monitor::describeStack(*stack)) table += fmt::format("    {}\n", line);
  }
  return table;
}

/** Says what went wrong, if anything does, and returns the exit status for that. */
int attempt(const std::function<void()>& step) try {
  step();
  return 0;
} catch (const std::runtime_error& error) {
  complain(error.what());
  return 1;
}

monitor::Census takeCensus() {
  // One descriptor for each supervisor.
  raiseDescriptorLimit();
  monitor::Census census = monitor::Watcher().takeCensus();
  for (const std::string& warning : census.warnings) complain(warning);
  return census;
}

std::vector<ListedContext> listMatches(const monitor::Census& census, std::string_view filter) {
  std::vector<ListedContext> listed;
  for (const monitor::Branch& branch : monitor::arrangeAsTree(census.contexts, filter)) {
    listed.push_back({.context = census.contexts[branch.index], .depth = branch.depth});
  }
  return listed;
}

void print(const monitor::Census& census, const std::vector<ListedContext>& listed, bool asJson) {
  const std::string text = asJson ? listAsJson(listed) : tableOf(listed);
  std::fputs(text.c_str(), stdout);
  checked(std::fflush(stdout) != 0 || std::ferror(stdout) != 0 ? -1 : 0, "cannot write to stdout");
  if (census.supervisors == 0 && !asJson) complain("no supervisor of this user's is running");
}

}  // namespace

int ps(const PsCommand& command) {
  const monitor::Census census = takeCensus();
  std::vector<ListedContext> listed;
  int status = 0;
  if (command.ids.empty()) listed = listMatches(census, "");
  for (const std::string& id : command.ids) {
    status |= attempt([&] {
      const auto found = std::ranges::find(census.contexts, id, &Sighting::id);
      if (found == census.contexts.end()) throw std::runtime_error(monitor::noSuchContext(id));
      ListedContext item{.context = *found};
      if (command.withStacks) item.stack.emplace(monitor::stackOf(id));
      listed.push_back(std::move(item));
    });
  }
  print(census, listed, command.asJson);
  return status;
}

int kill(const KillCommand& command) {
  int status = 0;
  for (const std::string& id : command.ids) status |= attempt([&] { monitor::killContext(id, "bulkhead kill"); });
  return status;
}

int top(const TopCommand& command) {
  if (isatty(STDIN_FILENO) == 0 || !canRedraw(STDOUT_FILENO)) {
    const monitor::Census census = takeCensus();
    print(census, listMatches(census, command.filter), false);
    return 0;
  }
  raiseDescriptorLimit();
  const auto program = workerProgram().replace_filename("bulkhead-top");
  return checked(execl(program.c_str(), program.c_str(), command.filter.c_str(), nullptr), program.c_str());
}

}  // namespace bulkhead
