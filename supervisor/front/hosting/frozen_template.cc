#include "supervisor/front/hosting/frozen_template.h"

#include "supervisor/process/procfs.h"
#include "supervisor/tabs/supervisor.h"

namespace bulkhead {
namespace {

constexpr const char* kDied = "its template's process has died";

int64_t anonymousBytesOf(const Process& process) {
  return readStatus(process.pid()).transform([](const auto& status) { return status.anonymousBytes; }).value_or(0);
}

}  // namespace

FrozenTemplate::FrozenTemplate(Supervisor& supervisor, ipc::Kind kind, std::unique_ptr<Process> process,
                               kj::AutoCloseFd socket)
    : kind_(kind),
      bytes_(anonymousBytesOf(*process)),
      charge_(supervisor.ceiling().account(), bytes_),
      zygote_({.pid = Process::release(std::move(process)), .socket = kj::mv(socket)}),
      spares_(supervisor.events(), {.start =
                                        [this] {
                                          if (!zygote_) throw std::runtime_error(kDied);
                                          return *std::exchange(zygote_, std::nullopt);
                                        },
                                    .complaintIfBroken = kDied,
                                    .onManyForks = [&supervisor](pid_t pid) { supervisor.onManyForks(pid); }}) {}

}  // namespace bulkhead
