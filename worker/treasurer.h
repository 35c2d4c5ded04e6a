#pragma once

#include "ipc/ports.h"
#include "worker/engine/engine.h"

namespace bulkhead {

/** A context's half of the memory limit: it asks the supervisor for room, and collects when told to. */
class Treasurer final : public MemoryMeter::Treasurer {
 public:
  Treasurer(Engine& engine, ipc::Link& link, ipc::Ports& ports, std::function<void()> serveRequestsSoon);

  void makeRoom(size_t bytes) override;
  bool tryMakeRoom(size_t bytes) override;

  /** Frees all that can be: garbage, grown lanes, cached mappings and malloc's spare pages. */
  void collect();

  /** Answers `Vitals::kCollect`. */
  void collectAndTell();

  /** Frees only the shared memory that is kept for speed. */
  void trim();
  bool hasAnythingToTrim() const;

  /** Gives back the pages of the stack and of malloc that starting up has left unused. */
  static void settle();

  /** Leaves the script's stack for the supervisor, which is stopping this context, and exits. */
  [[noreturn]] void exitWithStack();

 private:
  /** These two nest, and keep `Vitals::collectingNs`. */
  void startClock();
  void stopClock();
  void beforeCollection();
  void afterCollection(v8::GCType kind);
  wire::Verdict ask(size_t bytes, bool collected);

  Engine& engine_;
  ipc::Link& link_;
  ipc::Ports& ports_;
  std::function<void()> serveRequestsSoon_;
  int clockDepth_ = 0;
  bool inCollection_ = false;
  bool holdsYoungBack_ = false;
  bool exiting_ = false;
  /** What V8 was last refused, until it asks again. */
  size_t refusedBytes_ = 0;
  bool collectedSinceRefusal_ = false;
};

}  // namespace bulkhead
