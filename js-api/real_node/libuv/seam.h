#pragma once

#include <dlfcn.h>
#include <uv.h>

#include "ipc/context/failure.h"
#include "js-api/realm.h"

// Node.js reaches the machine through libuv, which is a shared library. The functions in this folder take the place of
// libuv's own, and ask the supervisor. They are no boundary: the seal is.

/** Defines a function that takes the place of a library's, for the whole process. */
#define BULKHEAD_REPLACES extern "C" [[gnu::visibility("default")]]

/** The library's own function of that name. */
#define BULKHEAD_ORIGINAL(name)                                                                 \
  ([] {                                                                                         \
    static const auto kFunction = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return kFunction;                                                                           \
  }())

namespace bulkhead::js::seam {

/** What the context's job says of its place. In a zygote there is no realm, and nothing can be asked for. */
struct Job {
  Realm* realm = nullptr;
  /** The tab's folder, and the one that `process.chdir` has chosen. */
  std::string tabFolder = "/";
  std::string cwd = "/";
  mode_t umask = 022;
  unsigned cores = 1;
  uint64_t memoryBytes = 0;
};
extern Job job;

/** Whom scripts run as, for all that they can tell. */
constexpr uid_t kNobody = 65534;

/** libuv's code for a failure. Until the next call, `uv_strerror` gives its reason with that code. */
int toStatus(const ipc::Failure& failure);

/** For a call that has no failure to tell of. */
void forgetReason();

/** To be given to `toStatus` again, by a callback that runs later. */
ipc::Failure latestFailure();

/** An operation that has begun. It keeps the loop alive, and the host's call open, until it is finished. */
class Pending {
 public:
  Pending() : ticket_(job.realm->io.begin({})) {}

  void setHolds(bool holds) const { job.realm->io.setHolds(ticket_, holds); }
  /** Once. It does not touch V8, and `task` runs in the loop's next poll phase. */
  void finish(Io::Task task) const;

 private:
  Io::Ticket ticket_;
};

}  // namespace bulkhead::js::seam
