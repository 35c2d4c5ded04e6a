#include "supervisor/cli/report.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace bulkhead {

std::string reportLine(const std::string& script, const Outcome& outcome) {
  using Json = nlohmann::ordered_json;
  const auto milliseconds = [](Duration time) { return std::round(Milliseconds(time).count() * 100) / 100; };
  const Json line{{"script", script},
                  {"reason", nameOf(outcome.reason)},
                  {"exitCode", outcome.exitCode},
                  {"error", outcome.error.empty() ? Json() : Json(outcome.error)},
                  {"cpuMs", milliseconds(outcome.cpu)},
                  {"wallMs", milliseconds(outcome.wall)},
                  {"peakBytes", outcome.peakBytes}};
  return line.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace bulkhead
