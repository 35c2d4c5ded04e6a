#include "supervisor/front/cli/report.h"

#include <kj/encoding.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace bulkhead {
namespace {

using Json = nlohmann::ordered_json;

double milliseconds(Duration time) { return std::round(Milliseconds(time).count() * 100) / 100; }

Json nullIfEmpty(const std::string& text) { return text.empty() ? Json() : Json(text); }

/** In printable ASCII, whatever bytes a script has chosen. */
std::string toAscii(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

/** A field with its comma. JSON cannot hold bytes that are not UTF-8, so a second field has those. */
std::string outputField(const std::string& name, const std::string& bytes) {
  const Json text = bytes;
  std::string field = ",\"" + name + "\":";
  try {
    return field += text.dump(-1, ' ', /*ensure_ascii=*/true);
  } catch (const Json::type_error&) {
    const kj::String exact = kj::encodeBase64(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
    return field += toAscii(text) + ",\"" + name + "Base64\":\"" + exact.cStr() + '"';
  }
}

}  // namespace

std::string ReportLine::toText() const {
  Json line{{"script", script}};
  if (input) line["stdin"] = *input;
  line.update(Json{{"reason", nameOf(outcome.reason)},
                   {"exitCode", outcome.exitCode},
                   {"error", nullIfEmpty(outcome.error)},
                   {"cpuMs", milliseconds(outcome.cpu)},
                   {"wallMs", milliseconds(outcome.wall)},
                   {"peakBytes", outcome.peakBytes},
                   {"phase", outcome.failedToLoad ? "load" : "run"}});
  std::string text = toAscii(line);
  if (!printed) return text + '\n';
  text.pop_back();
  return std::move(text) + outputField("stdout", printed->out) + outputField("stderr", printed->err) + "}\n";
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
    text += (text.empty() ? "[\n" : ",\n") + toAscii(item);
  }
  return text.empty() ? "[]\n" : text + "\n]\n";
}

}  // namespace bulkhead
