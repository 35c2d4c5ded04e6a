#include "worker/output_writer.h"

#include <utility>

#include "ipc/base/system.h"

namespace bulkhead {
namespace {

constexpr size_t kLargestFrame = 32 * kKiB;

}  // namespace

auto OutputWriter::flushRequest(bool wait) {
  auto request = link_.supervisor().flushOutputRequest(ipc::sizeHint());
  request.setWait(wait);
  return request;
}

void OutputWriter::write(ipc::Stream stream, std::string_view text) {
  while (!text.empty()) {
    const std::string_view part = text.substr(0, kLargestFrame);
    text.remove_prefix(part.size());
    const ipc::OutputHeader header{.time = Duration(Clock::now().time_since_epoch()).count(),
                                   .stream = std::to_underlying(stream),
                                   .more = text.empty() ? 0U : 1U};
    while (!ring_.tryWrite(bytesOf(header), asBytes(part))) link_.call(flushRequest(true));
  }
  if (!ring_.mustWakeReader()) return;
  link_.tell(flushRequest(false));
  link_.flush();
}

}  // namespace bulkhead
