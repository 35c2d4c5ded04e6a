#include "supervisor/services/rpc/caller.h"

#include <fmt/format.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "supervisor/base/violation.h"

namespace bulkhead {
namespace {

/** Room for a context's own descriptors, and for those of a reply. */
constexpr size_t kSpareDescriptors = 32;

constexpr auto kHostsOptions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"--imports", "permissions.imports"},
    {"--allow-read", "permissions.read"},
    {"--allow-write", "permissions.write"},
    {"--allow-net", "permissions.net"},
    {"--allow-listen", "permissions.listen"},
    {"--allow-env", "permissions.env"},
});

}  // namespace

std::string decodeName(capnp::Text::Reader text) {
  require(text.size() <= ipc::kMaxNameBytes, "it sent a name that is too long");
  return ipc::toString(text);
}

kj::Promise<void> Caller::exclusively(bool& busy, const std::function<kj::Promise<void>()>& work) {
  require(!std::exchange(busy, true), "it repeated a call without waiting for the answer");
  return work().then([&busy] { busy = false; });
}

uint64_t Caller::renewReceipt(uint64_t quoted) {
  // Descriptors in flight count against the user's every process, so a context gets one reply's worth.
  require(quoted == receipt_, "it asked for descriptors without taking the last ones");
  std::ignore = getrandom(&receipt_, sizeof receipt_, 0);
  return receipt_;
}

void Caller::hand(std::vector<int> descriptors, std::shared_ptr<const void> owner) {
  limitDescriptors();
  stream_.attach(std::move(descriptors), std::move(owner));
}

std::string explain(std::string reason, bool isHosted) {
  if (!isHosted) return reason;
  for (const auto& [option, own] : kHostsOptions) {
    // After a space, so that a path keeps its name.
    for (size_t at = 0; (at = reason.find(option, at)) != std::string::npos; at++) {
      if (at > 0 && reason[at - 1] != ' ') continue;
      const size_t end = at + option.size();
      if (reason[end] != '=') {
        reason.replace(at, option.size(), own);
        continue;
      }
      const size_t valueEnd = std::min(reason.find(' ', end), reason.size());
      reason.replace(at, valueEnd - at, fmt::format("\"{}\" in {}", reason.substr(end + 1, valueEnd - end - 1), own));
    }
  }
  return reason;
}

void Caller::report(ipc::Failure failure, wire::Failure::Builder out) const {
  failure.reason = explain(std::move(failure.reason));
  failure.write(out);
}

void Caller::limitDescriptors() {
  const size_t wanted = roundUp(kSpareDescriptors + portTable_.regionCount() + socketPlaces + openFiles, 64);
  if (std::exchange(descriptorLimit_, wanted) == wanted) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min<rlim_t>(wanted, limit.rlim_max);
  prlimit(identity.pid, RLIMIT_NOFILE, &limit, nullptr);
}

bool Caller::holdsTooManyDescriptors() const {
  // The folder's size is their count from Linux 6.2 on, and zero before.
  struct stat folder{};
  stat(fmt::format("/proc/{}/fd", identity.pid).c_str(), &folder);
  return std::cmp_greater(folder.st_size, descriptorLimit_);
}

}  // namespace bulkhead
