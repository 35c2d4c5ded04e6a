#pragma once

#include "supervisor/limits/fairness.h"
#include "supervisor/services/imports/code_cache.h"
#include "supervisor/services/rpc/tab_resources.h"
#include "supervisor/services/sharing/blob_urls.h"
#include "supervisor/tabs/context.h"
#include "supervisor/tabs/idleness.h"
#include "supervisor/tabs/pause_clock.h"

namespace bulkhead {

class SharedWorker;
class Supervisor;

/** A context that the user started, with its workers and all that they share. */
class Tab {
 public:
  /** A stream that does not go to it has no columns. */
  struct Terminal {
    uint16_t columnsOut = 0;
    uint16_t columnsErr = 0;
    uint16_t rows = 0;
  };

  struct Spec {
    Script script{};
    ipc::Kind kind = ipc::Kind::kWeb;
    Limits limits{};
    std::shared_ptr<const Permissions> permissions{};
    files::Stdin input{};
    /** Holds a line of output back until it is complete. */
    bool wholeLines = false;
    /** By `--capture`, which is how graders run scripts. */
    bool isCaptured = false;
    std::shared_ptr<Origin> origin = std::make_shared<Origin>();
    std::string cwd{};
    std::vector<std::string> args{};
    bool colorOut = false;
    bool colorErr = false;
    /** Set by `--allow-terminal`. */
    std::optional<Terminal> terminal{};
    /** A host program has asked for it, and so knows its limits by other names than the command line's. */
    bool isHosted = false;
    Mounts mounts{};
    struct {
      bool modules = false;
      bool fetch = false;
    } hostSupplies{};
    /** For the tab's own context, if a host program has asked for it. It outlives the tab. */
    Driver* driver = nullptr;
    /** Both are unset without `--trace` and `--inspect`. */
    std::function<std::unique_ptr<DebugHooks>(Context&)> debug{};
    std::optional<uint16_t> debuggerPort{};
  };

  /** Its part in shared workers, which shared_worker.cc keeps. */
  struct Sharing {
    /** Those that it has connected to, ended ones included. */
    std::vector<std::shared_ptr<SharedWorker>> workers;
    int64_t starts = 0;
    /** Set if this is no tab of the user's, but stands for a shared worker. */
    const SharedWorker* self = nullptr;
  };

  /** `onEnd` is called when all its processes are gone and all its output is with the sink. */
  Tab(Supervisor& supervisor, Spec spec, OutputSink& sink, std::function<void(const Outcome&)> onEnd);
  ~Tab();
  KJ_DISALLOW_COPY_AND_MOVE(Tab);

  Supervisor& supervisor() const { return supervisor_; }
  const Spec& spec() const { return spec_; }
  Context& root() { return *root_; }
  TabResources& resources() { return resources_; }
  Switchboard& switchboard() { return switchboard_; }
  Output& output() { return output_; }
  Idleness& idleness() { return idleness_; }
  /** A debugger holds one context. The others may be waiting for that, so all their clocks stop. */
  PauseClock& pauses() { return pauses_; }
  CodeCache& compiled() { return compiled_; }
  BlobUrls& blobUrls() { return blobUrls_; }
  Sharing& sharing() { return sharing_; }
  OutputSink& sink() const { return sink_; }

  // Each context reports its life, in this order.

  void onMade();
  void onRunning(Context& context);
  void onCpuTick(Context& context);
  void onStopping(Context& context);
  void onEnded() { contexts_--; }

  /** Without those that are on their way out. */
  size_t liveContexts() const { return liveContexts_; }
  bool hasWorkers() const { return contexts_ > 1; }
  bool hasHadWorkers() const { return hasHadWorkers_; }
  /** Why there is no room for one more context, or nothing if there is. */
  std::string refusalOfWorker() const;
  /** Halts its workers, later ones included, or lets them go on. */
  void setResting(bool resting);
  bool isResting() const { return isResting_; }

  /** Lets it trade ports with the other tabs of its origin that have called this. */
  void link();
  /** How much its ended contexts may leave behind at present. */
  int64_t mostLeftovers() const;

  /** Throws std::runtime_error if the machine or the tab's share of it has run out. */
  std::shared_ptr<Region> makeRegion(size_t bytes, Region::Use use, const std::shared_ptr<Account>& payer);
  /** The CPU time of its work on the supervisor's other threads. */
  Duration poolTime() const { return resources_.disk.spent() + resources_.lookups.spent() + resources_.slots.spent(); }
  std::string outputComplaint() const;

 private:
  /** Measures exactly the contexts that have run. */
  void audit();
  void checkLeftovers();

  Supervisor& supervisor_;
  const Spec spec_;
  OutputSink& sink_;
  TabResources resources_;
  Switchboard switchboard_;
  Output output_;
  Idleness idleness_;
  Fairness fairness_;
  PauseClock pauses_;
  BlobUrls blobUrls_;
  Sharing sharing_;
  /** What ended contexts have left behind, which is the messages that nobody has read yet. */
  std::shared_ptr<Account> leftovers_;
  size_t contexts_ = 0;
  size_t liveContexts_ = 0;
  bool isResting_ = false;
  bool hasHadWorkers_ = false;
  Alarm audit_;
  Alarm checkLeftovers_;
  std::unique_ptr<Context> root_;
  /** The root pays for it. */
  CodeCache compiled_;
};

}  // namespace bulkhead
