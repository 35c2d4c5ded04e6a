#pragma once

#include "supervisor/base/thread_pool.h"
#include "supervisor/limits/fairness.h"
#include "supervisor/limits/pause_clock.h"
#include "supervisor/services/files/scope.h"
#include "supervisor/services/imports/code_cache.h"
#include "supervisor/tabs/context.h"
#include "supervisor/tabs/driver.h"
#include "supervisor/tabs/idleness.h"

namespace bulkhead {

class Inspector;
class Supervisor;
class Tracer;

/** A context that the user started, with its workers and all that they share. */
class Tab {
 public:
  struct Spec {
    Script script{};
    Limits limits{};
    std::optional<size_t> maxContexts{};
    Output::Options output{};
    std::shared_ptr<const Permissions> permissions{};
    std::optional<int64_t> maxWrite{};
    files::Stdin input{};
    std::shared_ptr<Origin> origin = std::make_shared<Origin>();
    std::string cwd{};
    std::vector<std::string> args{};
    bool colorOut = false;
    bool colorErr = false;
    /** A host program has asked for it, and so knows its limits by other names than the command line's. */
    bool isHosted = false;
    /** Set for a sandbox, which has no script. */
    Embedding* embedding = nullptr;
    /** Null without `--trace` and `--inspect`. */
    Tracer* tracer = nullptr;
    Inspector* inspector = nullptr;
  };

  /** `onEnd` is called when all its processes are gone and all its output is with the sink. */
  Tab(Supervisor& supervisor, Spec spec, OutputSink& sink, std::function<void(const Outcome&)> onEnd);
  ~Tab();
  KJ_DISALLOW_COPY_AND_MOVE(Tab);

  Context& root() { return *root_; }

  /** Why there is no room for one more context, or nothing if there is. */
  std::string refusalOfWorker() const;

  std::string outputComplaint() const;

  /** Has the contexts that ran measured exactly, in a while. */
  void auditSoon();

  Supervisor& supervisor;
  const Spec spec;
  Switchboard switchboard;
  Output output;
  Idleness idleness;
  Fairness fairness;
  PauseClock pauses;
  std::shared_ptr<DescriptorQuota> descriptors;
  /** What ended contexts have left behind, which is the messages that nobody has read yet. */
  std::shared_ptr<Account> leftovers;
  /** Apart, so that a slow name server does not hold up the tab's own files. */
  ThreadPool::Queue disk;
  ThreadPool::Queue lookups;
  std::shared_ptr<files::WriteQuota> writeQuota = std::make_shared<files::WriteQuota>(spec.maxWrite);
  /** How many of `ipc::kMaxOpenFiles` and `ipc::kMaxSockets` its contexts hold. */
  std::shared_ptr<size_t> openFiles = std::make_shared<size_t>();
  std::shared_ptr<size_t> socketPlaces = std::make_shared<size_t>();
  /** With and without those that are on their way out. */
  size_t contexts = 0;
  size_t liveContexts = 0;

 private:
  void audit();
  void checkLeftovers();

  Alarm audit_;
  Alarm checkLeftovers_;
  std::unique_ptr<Context> root_;

 public:
  /** The root pays for it. */
  CodeCache compiled;
};

}  // namespace bulkhead
