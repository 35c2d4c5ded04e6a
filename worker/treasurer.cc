#include "worker/treasurer.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ctime>
#include <new>

#include "js-api/errors/errors.h"
#include "js-api/messaging/messaging.h"

namespace bulkhead {
namespace {

/** A context that is being stopped still gets allocations this small, so that it lives to leave its stack. */
constexpr size_t kLastAllocation = 1 * kMiB;

/** The kernel maps this much stack from the start, so nothing else can lie there. */
constexpr size_t kStackToGiveBack = 96 * kKiB;

/** Among the spaces of V8's heap, after the read-only one. */
constexpr size_t kYoungSpace = 1;

/** For handlers that take no argument of ours. */
ipc::Vitals* lastResort = nullptr;

/** A system call of a microsecond, for each megabyte or more of garbage. The wall clock would count waiting. */
Duration cpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

/**
 * A loop that only calls built-ins can run thousands of times before V8 looks for interrupts, and each
 * of these leaves garbage in ICU. V8 reports their use as they begin, where it is safe to collect.
 */
void onFeatureUse(v8::Isolate* isolate, v8::Isolate::UseCounterFeature feature) {
  const bool isIntl = (feature >= v8::Isolate::kCollator && feature <= v8::Isolate::kDateToLocaleTimeString) ||
                      feature == v8::Isolate::kDisplayNames || feature == v8::Isolate::kDurationFormat;
  if (isIntl) js::Realm::of(isolate).host().serveRequests();
}

}  // namespace

Treasurer::Treasurer(Engine& engine, ipc::Link& link, ipc::Ports& ports, std::function<void()> serveRequestsSoon)
    : engine_(engine), link_(link), ports_(ports), serveRequestsSoon_(std::move(serveRequestsSoon)) {
  v8::Isolate* isolate = engine.isolate();
  const auto kinds = static_cast<v8::GCType>(v8::kGCTypeScavenge | v8::kGCTypeMarkSweepCompact);
  isolate->AddGCPrologueCallback([](v8::Isolate*, v8::GCType, v8::GCCallbackFlags,
                                    void* self) { static_cast<Treasurer*>(self)->beforeCollection(); },
                                 this, kinds);
  isolate->AddGCEpilogueCallback([](v8::Isolate*, v8::GCType kind, v8::GCCallbackFlags,
                                    void* self) { static_cast<Treasurer*>(self)->afterCollection(kind); },
                                 this, kinds);
  isolate->SetUseCounterCallback(onFeatureUse);
  isolate->SetOOMErrorHandler(
      [](const char* /*where*/, const v8::OOMDetails& /*details*/, void* data) {
        auto& self = *static_cast<Treasurer*>(data);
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

void Treasurer::startClock() {
  if (clockDepth_++ == 0) link_.vitals().toggleCollecting(cpuTime());
}

void Treasurer::stopClock() {
  if (--clockDepth_ == 0) link_.vitals().toggleCollecting(cpuTime());
}

void Treasurer::beforeCollection() {
  startClock();
  inCollection_ = true;
  // V8 doubles the young generation inside a collection, where it cannot be refused, up to 64 MB.
  if (engine_.meter.isOverdrawn() && !exiting_) ask(0, false);
  v8::HeapSpaceStatistics young;
  engine_.isolate()->GetHeapSpaceStatistics(&young, kYoungSpace);
  holdsYoungBack_ = std::cmp_greater(young.space_size(), 2 * engine_.meter.fullAllowance());
  if (holdsYoungBack_) v8::V8::SetFlagsFromString("--semi-space-growth-factor=1");
}

void Treasurer::afterCollection(v8::GCType kind) {
  inCollection_ = false;
  if (kind == v8::kGCTypeMarkSweepCompact) collectedSinceRefusal_ = true;
  // Compiled code is accepted only under the flags that it was made with.
  if (holdsYoungBack_) v8::V8::SetFlagsFromString("--semi-space-growth-factor=2");
  stopClock();
}

wire::Verdict Treasurer::ask(size_t bytes, bool collected) {
  auto request = link_.supervisor().reserveRequest(ipc::sizeHint());
  request.setBytes(bytes);
  request.setCollected(collected);
  const auto answer = link_.call(kj::mv(request));
  const bool given = answer.getVerdict() == wire::Verdict::GRANTED || answer.getVerdict() == wire::Verdict::OVERDRAFT;
  if (given) engine_.meter.allow(answer.getAllowance(), bytes);
  return answer.getVerdict();
}

void Treasurer::makeRoom(size_t bytes) {
  if (exiting_) return;
  wire::Verdict verdict = ask(bytes, false);
  if (verdict == wire::Verdict::OVERDRAFT || verdict == wire::Verdict::COLLECT) {
    collect();
    verdict = ask(bytes, true);
  }
  if (verdict == wire::Verdict::STOPPED) exitWithStack();
}

bool Treasurer::tryMakeRoom(size_t bytes) {
  // The collector cannot be refused, and gives back more than it takes.
  if (inCollection_ || exiting_) return true;
  const bool collected = std::exchange(refusedBytes_, 0) > 0 && collectedSinceRefusal_;
  const wire::Verdict verdict = ask(bytes, collected);
  if (verdict == wire::Verdict::GRANTED) return true;

  link_.vitals().requests |= verdict == wire::Verdict::STOPPED ? ipc::Vitals::kLeaveStack : ipc::Vitals::kCollect;
  serveRequestsSoon_();
  if (verdict == wire::Verdict::COLLECT) {
    refusedBytes_ = bytes;
    collectedSinceRefusal_ = false;
    return false;
  }
  return verdict == wire::Verdict::OVERDRAFT || bytes <= kLastAllocation;
}

void Treasurer::collect() {
  startClock();
  engine_.isolate()->MemoryPressureNotification(v8::MemoryPressureLevel::kCritical);
  // Those are mostly the peers of the ports that have just been collected.
  if (js::releaseForsakenPorts(engine_.realm()))
    engine_.isolate()->MemoryPressureNotification(v8::MemoryPressureLevel::kCritical);
  trim();
  malloc_trim(0);
  stopClock();
}

void Treasurer::collectAndTell() {
  collect();
  // V8 may have made a catchable error of the refusal, but a script cannot catch its limit.
  if (refusedBytes_ > 0 && ask(std::exchange(refusedBytes_, 0), true) == wire::Verdict::STOPPED) exitWithStack();
  link_.tell(link_.supervisor().collectedRequest(ipc::sizeHint()));
  link_.flush();
}

void Treasurer::trim() {
  ports_.endGrownLanes();
  engine_.realm().buffers.dropRecent();
  ports_.flush();
}

bool Treasurer::hasAnythingToTrim() const { return ports_.hasGrownLanes() || engine_.realm().buffers.hasRecent(); }

void Treasurer::settle() {
  malloc_trim(0);
  const uintptr_t inUse = (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kKiB) / kPageBytes * kPageBytes;
  madvise(reinterpret_cast<void*>(inUse - kStackToGiveBack), kStackToGiveBack, MADV_DONTNEED);
}

void Treasurer::exitWithStack() {
  if (!std::exchange(exiting_, true) && !inCollection_)
    link_.vitals().setLastWords(js::currentStack(engine_.isolate()));
  _exit(1);
}

}  // namespace bulkhead
