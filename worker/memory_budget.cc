#include "worker/memory_budget.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#include <v8-initialization.h>

#include <ctime>
#include <new>

#include "ipc/base/architecture.h"
#include "js-api/errors/errors.h"
#include "js-api/libnode/v8_internals.h"
#include "js-api/messaging/messaging.h"
#include "tricks.h"

namespace bulkhead {
namespace {

/** A context that is being stopped still gets allocations this small, so that it lives to leave its stack. */
constexpr size_t kLastAllocation = 1 * kMiB;

/** The kernel maps this much stack from the start, so nothing else can lie there. */
constexpr size_t kStackToGiveBack = 96 * kKiB;

/** A collection that takes this much stays within the slack of any limit. */
constexpr size_t kHarmlessPromotion = 2 * kMiB;

/** After a pass that frees less, another would find nothing. */
constexpr int64_t kWorthAnotherPass = 512 * kKiB;

constexpr int64_t kHiddenWorthCollecting = 32 * kMiB;

/** For handlers that take no argument of ours. */
ipc::Vitals* lastResort = nullptr;
MemoryBudget* current = nullptr;

/** A system call of a microsecond, for each megabyte or more of garbage. The wall clock would count waiting. */
Duration cpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/** After a collection that took long, V8 would begin to mark in steps, which takes memory when there is least. */
void collectAtOnce(v8::Isolate* isolate) {
  v8::V8::SetFlagsFromString("--no-incremental-marking");
  isolate->MemoryPressureNotification(v8::MemoryPressureLevel::kCritical);
  v8::V8::SetFlagsFromString("--incremental-marking");
}

}  // namespace

MemoryBudget::MemoryBudget(Engine& engine, ipc::Link& link, ipc::Ports& ports, std::function<void()> serveRequestsSoon)
    : engine_(engine),
      link_(link),
      ports_(ports),
      serveRequestsSoon_(std::move(serveRequestsSoon)),
      pretenuring_(engine.isolate()) {
  v8::Isolate* isolate = engine.isolate();
  const auto kinds = static_cast<v8::GCType>(v8::kGCTypeScavenge | v8::kGCTypeMarkSweepCompact);
  isolate->AddGCPrologueCallback([](v8::Isolate*, v8::GCType, v8::GCCallbackFlags,
                                    void* self) { static_cast<MemoryBudget*>(self)->beforeCollection(); },
                                 this, kinds);
  isolate->AddGCEpilogueCallback([](v8::Isolate*, v8::GCType kind, v8::GCCallbackFlags,
                                    void* self) { static_cast<MemoryBudget*>(self)->afterCollection(kind); },
                                 this, kinds);
  isolate->AddGCPrologueCallback([](v8::Isolate*, v8::GCType, v8::GCCallbackFlags,
                                    void* self) { static_cast<MemoryBudget*>(self)->onMarkingInSteps(); },
                                 this, v8::kGCTypeIncrementalMarking);
  current = this;
  isolate->SetUseCounterCallback(onFeatureUse);
  isolate->SetOOMErrorHandler(
      [](const char* /*where*/, const v8::OOMDetails& /*details*/, void* data) {
        auto& self = *static_cast<MemoryBudget*>(data);
        self.link_.vitals().ending = ipc::Vitals::kOutOfMemory;
        self.exitWithStack();
      },
      this);
  lastResort = &link.vitals();
  std::set_new_handler([] {
    lastResort->ending = ipc::Vitals::kOutOfMemory;
    _exit(1);
  });
  v8::V8::SetFatalErrorHandler([](const char* /*file*/, int /*line*/, const char* message) {
    lastResort->setLastWords(fmt::format("    V8: {}", message));
  });
  Platform::onAbort = [] {
    // Without calling that handler, V8 aborts only for an array or table that is larger than it can make.
    if (lastResort->lastWordsBytes == 0) lastResort->ending = ipc::Vitals::kOutOfMemory;
  };
}

/**
 * A loop that only calls built-ins can run thousands of times before V8 looks for interrupts, and each
 * of these leaves garbage outside the heap. V8 reports their use where it is safe to collect.
 */
void MemoryBudget::onFeatureUse(v8::Isolate* isolate, v8::Isolate::UseCounterFeature feature) {
  if (!libnode::isIntl(feature) && feature != v8::Isolate::kWasmModuleCompilation) return;
  js::Realm::of(isolate).surroundings().serveRequests();
  current->makeRoomIfDue();
}

void MemoryBudget::makeRoomSoon() {
  if (std::exchange(isRoomDue_, true)) return;
  engine_.isolate()->RequestInterrupt(
      [](v8::Isolate*, void* self) { static_cast<MemoryBudget*>(self)->makeRoomIfDue(); }, this);
}

void MemoryBudget::makeRoomIfDue() {
  if (!std::exchange(isRoomDue_, false)) return;
  // Also where the limit is far away.
  if (engine_.meter.hiddenBytes() > (2 * hiddenBytes_) + kHiddenWorthCollecting) collect();
  makeRoom(0);
}

void MemoryBudget::startClock() {
  if (clockDepth_++ == 0) link_.vitals().toggleCollecting(cpuTime());
}

void MemoryBudget::stopClock() {
  if (--clockDepth_ == 0) link_.vitals().toggleCollecting(cpuTime());
}

void MemoryBudget::noteYoungBytes() {
  v8::HeapSpaceStatistics young;
  engine_.isolate()->GetHeapSpaceStatistics(&young, libnode::kYoungSpace);
  youngBytes_ = young.space_size();
}

void MemoryBudget::onMarkingInSteps() { markingSince_ = link_.vitals().allocatedBytes; }

void MemoryBudget::beforeCollection() {
  startClock();
  inCollection_ = true;
  pretenuring_.beforeCollection();
  // V8 may have found room elsewhere since it was refused, and made new garbage.
  collectedSinceRefusal_ = false;
  // V8 doubles the young generation inside a collection, where it cannot be refused, up to 64 MB.
  if (engine_.meter.isOverdrawn() && !exiting_) askAhead(0);
  holdsYoungBack_ = engine_.meter.isOverdrawn() || std::cmp_greater(youngBytes_, 2 * engine_.meter.fullAllowance());
  if (holdsYoungBack_) libnode::allowYoungGrowth(false);
}

void MemoryBudget::afterCollection(v8::GCType kind) {
  if (kind == v8::kGCTypeMarkSweepCompact) markingSince_.reset();
  noteYoungBytes();
  const bool isOurs = clockDepth_ > 1;
  if (!isOurs && !exiting_) collectAfterV8();
  pretenuring_.afterCollection();
  inCollection_ = false;
  if (holdsYoungBack_) libnode::allowYoungGrowth(true);
  stopClock();
}

void MemoryBudget::collectAfterV8() {
  const bool wasRefused = refusedBytes_ > 0;
  // Survivors fill the old generation without any request that could be refused.
  if (!wasRefused && (!engine_.meter.isOverdrawn() || askAhead(0) != wire::Verdict::COLLECT)) return;
  // V8 lets this callback start a collection, and calls none for that.
  collectHeap(refusedBytes_);
  collectedSinceRefusal_ = true;
  if (!wasRefused && ask(0, false) == wire::Verdict::COLLECT) ask(0, true);
}

wire::Verdict MemoryBudget::ask(size_t bytes, bool collected, size_t spareBytes) {
  // What is only kept for speed must not bring on a collection or a stop.
  engine_.buffers().dropSpares();
  auto request = link_.supervisor().reserveRequest(ipc::sizeHint());
  request.setBytes(bytes + spareBytes);
  request.setCollected(collected);
  const auto answer = link_.call(kj::mv(request));
  const bool isGranted = answer.getVerdict() == wire::Verdict::GRANTED;
  if (isGranted && bytes >= refusedBytes_) refusedBytes_ = 0;
  // What V8 has been refused must be asked for again, or `collectAndTell` would ask for it once it is in use.
  if (isGranted || answer.getVerdict() == wire::Verdict::OVERDRAFT)
    engine_.meter.allow(answer.getAllowance(), refusedBytes_ > 0 ? 0 : bytes);
  return answer.getVerdict();
}

wire::Verdict MemoryBudget::askAhead(size_t bytes) {
  // Half of the young generation can hold survivors.
  size_t survivors = youngBytes_ / 2;
  // While V8 marks in steps it lets the young generation swell, and the end of that may copy all of it.
  if (markingSince_) survivors += std::max<int64_t>(link_.vitals().allocatedBytes - *markingSince_, 0);
  return ask(bytes, false, std::max(survivors, kHarmlessPromotion) - kHarmlessPromotion);
}

void MemoryBudget::requestOfSelf(ipc::Vitals::Request request) {
  link_.vitals().requests |= request;
  serveRequestsSoon_();
}

void MemoryBudget::makeRoom(size_t bytes) {
  if (exiting_) return;
  wire::Verdict verdict = askAhead(bytes);
  if (verdict == wire::Verdict::OVERDRAFT || verdict == wire::Verdict::COLLECT) {
    collect(bytes);
    // Saying that it has collected also answers a request that has come meanwhile.
    link_.vitals().take(ipc::Vitals::kCollect);
    verdict = ask(bytes, true);
  }
  if (verdict == wire::Verdict::STOPPED) exitWithStack();
}

bool MemoryBudget::tryMakeRoom(size_t bytes) {
  // The collector cannot be refused, and gives back more than it takes.
  if (inCollection_ || exiting_) return true;
  const bool collected = std::exchange(refusedBytes_, 0) > 0 && collectedSinceRefusal_;
  const wire::Verdict verdict = collected ? ask(bytes, true) : askAhead(bytes);
  if (verdict == wire::Verdict::GRANTED) return true;
  if (verdict == wire::Verdict::STOPPED) {
    requestOfSelf(ipc::Vitals::kLeaveStack);
    return bytes <= kLastAllocation;
  }
  requestOfSelf(ipc::Vitals::kCollect);
  if (verdict == wire::Verdict::OVERDRAFT) return true;
  refusedBytes_ = bytes;
  collectedSinceRefusal_ = false;
  return false;
}

void MemoryBudget::collectHeap(size_t wantedBytes) {
  engine_.stack.trim();
  // The cache of compiled scripts would keep each source for several collections.
  engine_.isolate()->ClearCachesForTesting();
  for (bool isComplete = !markingSince_;; isComplete = true) {
    const int64_t before = link_.vitals().allocatedBytes;
    collectAtOnce(engine_.isolate());
    markingSince_.reset();
    engine_.buffers().dropSpares();
    malloc_trim(0);
    noteYoungBytes();
    hiddenBytes_ = engine_.meter.hiddenBytes();
    if (isComplete && before - link_.vitals().allocatedBytes < kWorthAnotherPass) return;
    const wire::Verdict verdict = ask(wantedBytes, false);
    if (verdict == wire::Verdict::GRANTED || verdict == wire::Verdict::STOPPED) return;
  }
}

void MemoryBudget::collect(size_t wantedBytes) {
  startClock();
  collectHeap(wantedBytes);
  // Those are mostly the peers of the ports that have just been collected.
  if (js::releaseForsakenPorts(engine_.realm())) collectHeap(wantedBytes);
  trim();
  malloc_trim(0);
  stopClock();
}

void MemoryBudget::collectAndTell() {
  collect(refusedBytes_);
  // It may have been asked again meanwhile, for the same garbage.
  link_.vitals().take(ipc::Vitals::kCollect);
  // V8 may have made a catchable error of the refusal, but a script cannot catch its limit.
  if (refusedBytes_ > 0 && ask(std::exchange(refusedBytes_, 0), true) == wire::Verdict::STOPPED) exitWithStack();
  // It waits to be measured, or a busy supervisor would find new garbage.
  link_.call(link_.supervisor().collectedRequest(ipc::sizeHint()));
}

void MemoryBudget::trim() {
  ports_.trim();
  engine_.realm().buffers.dropRecent();
  engine_.buffers().dropSpares();
  ports_.flush();
}

bool MemoryBudget::hasAnythingToTrim() const {
  return ports_.hasAnythingToTrim() || engine_.realm().buffers.hasRecent() || engine_.buffers().hasSpares();
}

void MemoryBudget::settle() {
  if (!kUseTricks) return;
  malloc_trim(0);
  const uintptr_t inUse = (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kKiB) / kPageBytes * kPageBytes;
  madvise(reinterpret_cast<void*>(inUse - kStackToGiveBack), kStackToGiveBack, MADV_DONTNEED);
}

void MemoryBudget::exitWithStack() {
  if (!std::exchange(exiting_, true) && !inCollection_)
    link_.vitals().setLastWords(js::currentStack(engine_.isolate()));
  _exit(1);
}

}  // namespace bulkhead
