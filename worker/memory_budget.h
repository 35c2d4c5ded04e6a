#pragma once

#include <optional>

#include "ipc/ports/ports.h"
#include "worker/engine/engine.h"
#include "worker/engine/pretenuring.h"

namespace bulkhead {

/** A context's half of the memory limit: it asks the supervisor for room, and collects when told to. */
class MemoryBudget final : public MemoryMeter::Budget {
 public:
  MemoryBudget(Engine& engine, ipc::Link& link, ipc::Ports& ports, std::function<void()> serveRequestsSoon);

  void makeRoom(size_t bytes) override;
  bool tryMakeRoom(size_t bytes) override;
  void makeRoomSoon() override;

  /** Frees all that can be: garbage, grown lanes, cached mappings and malloc's spare pages. */
  void collect(size_t wantedBytes = 0);

  /** Answers `Vitals::kCollect`. */
  void collectAndTell();

  /** Frees only the memory that is kept for speed. */
  void trim();
  bool hasAnythingToTrim() const;

  /** Gives back the pages of the stack and of malloc that starting up has left unused. */
  static void settle();

  /** Leaves the script's stack for the supervisor, which is stopping this context, and exits. */
  [[noreturn]] void exitWithStack();

 private:
  static void onFeatureUse(v8::Isolate* isolate, v8::Isolate::UseCounterFeature feature);
  void makeRoomIfDue();

  /** These two nest, and keep `Vitals::collectingNs`. */
  void startClock();
  void stopClock();
  void beforeCollection();
  void onMarkingInSteps();
  void afterCollection(v8::GCType kind);
  /** Goes on until `wantedBytes` fit, or no garbage is left. */
  void collectHeap(size_t wantedBytes);
  /** For inside a built-in, which no interrupt reaches. */
  void collectAfterV8();
  void noteYoungBytes();

  wire::Verdict ask(size_t bytes, bool collected, size_t spareBytes = 0);
  /** Also for the pages that the next collection may take, as that cannot be refused. */
  wire::Verdict askAhead(size_t bytes);
  void requestOfSelf(ipc::Vitals::Request request);

  Engine& engine_;
  ipc::Link& link_;
  ipc::Ports& ports_;
  std::function<void()> serveRequestsSoon_;
  Pretenuring pretenuring_;
  /** As the last collection left them. V8 cannot be asked in the middle of an allocation. */
  size_t youngBytes_ = 0;
  int64_t hiddenBytes_ = 0;
  int clockDepth_ = 0;
  bool inCollection_ = false;
  /**
   * While V8 is marking in steps, what was allocated when it began. The collection that ends those keeps all that has
   * died since.
   */
  std::optional<int64_t> markingSince_;
  bool holdsYoungBack_ = false;
  bool isRoomDue_ = false;
  bool exiting_ = false;
  /** What V8 was last refused, until it asks again. */
  size_t refusedBytes_ = 0;
  bool collectedSinceRefusal_ = false;
};

}  // namespace bulkhead
