#include "supervisor/front/cli/report.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace bulkhead {
namespace {

using Json = nlohmann::ordered_json;

double milliseconds(Duration time) { return std::round(Milliseconds(time).count() * 100) / 100; }

Json nullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

/** In printable ASCII, whatever bytes a script has chosen. */
std::string toText(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

std::string reportLine(const std::string& script, const Outcome& outcome) {
  const Json line{{"script", script},
                  {"reason", nameOf(outcome.reason)},
                  {"exitCode", outcome.exitCode},
                  {"error", nullIfEmpty(outcome.error)},
                  {"cpuMs", milliseconds(outcome.cpu)},
                  {"wallMs", milliseconds(outcome.wall)},
                  {"peakBytes", outcome.peakBytes}};
  return toText(line) + '\n';
}

std::string listAsJson(const std::vector<ListedContext>& listed) {
  std::string text;
  for (const auto& [context, depth, stack] : listed) {
    Json item{{"id", context.id},
              {"name", context.name},
              {"parent", nullIfEmpty(context.parent)},
              {"state", context.state},
              {"stateMs", milliseconds(context.lasted)},
              {"cpuMs", milliseconds(context.cpu)},
              {"wallMs", milliseconds(context.wall)},
              {"memoryBytes", context.bytes},
              {"ownMemoryBytes", context.ownBytes},
              {"memoryLimitBytes", context.limitBytes ? Json(*context.limitBytes) : Json()},
              {"loopDelayMs", milliseconds(context.loopDelay)},
              {"unreadMessages", context.unreadMessages},
              {"script", nullIfEmpty(context.script)},
              {"pid", context.pid != 0 ? Json(context.pid) : Json()},
              {"supervisorPid", context.supervisorPid}};
    if (stack) item["stack"] = *stack ? Json(**stack) : Json();
    text += (text.empty() ? "[\n" : ",\n") + toText(item);
  }
  return text.empty() ? "[]\n" : text + "\n]\n";
}

}  // namespace bulkhead
