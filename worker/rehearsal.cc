#include "worker/rehearsal.h"

#include <malloc.h>

#include "ipc/base/architecture.h"
#include "ipc/ports/ports.h"
#include "js-api/libnode/glibc.h"
#include "js-api/libnode/v8_internals.h"
#include "js-api/messaging/messaging.h"
#include "js-api/real_node.h"

namespace bulkhead {
namespace {

/** Has ports that stay within the process, and nothing else. */
class NoSurroundings final : public js::Surroundings {
 public:
  NoSurroundings() = default;
  ~NoSurroundings() noexcept override = default;
  KJ_DISALLOW_COPY_AND_MOVE(NoSurroundings);

  ipc::Link& link() override { return link_; }
  ipc::Ports& ports() override { return ports_; }
  ipc::MemoryTable& sharedMemory() override { return memory_; }
  ipc::Vitals& vitals() override { return *reinterpret_cast<ipc::Vitals*>(vitals_.bytes().data()); }
  uv_loop_s& loop() override { std::abort(); }
  void markBusy() override {}
  void print(ipc::Stream /*stream*/, std::string_view /*text*/) override { std::abort(); }
  [[noreturn]] void exit(int /*code*/, std::string_view /*error*/) override { std::abort(); }
  void charge(size_t /*bytes*/) override { std::abort(); }
  void refund(size_t /*bytes*/) override { std::abort(); }
  void collectGarbage() override {}
  void serveRequests() override {}

 private:
  ipc::Mapping vitals_ = ipc::Mapping::anonymous(sizeof(ipc::Vitals));
  ipc::Link link_{nullptr, vitals()};
  ipc::MemoryTable memory_{link_, [](size_t /*bytes*/) {}};
  ipc::Ports ports_{link_, memory_};
};

/** The event loop goes deeper than a rehearsal does. */
[[gnu::noinline]] void touchStack() {
  std::array<volatile uint8_t, 28 * kKiB> stack;
  for (size_t i = 0; i < stack.size(); i += kPageBytes) stack[i] = 0;
}

/** Each fork would collect the garbage anew, and come to own the pages that this moves. */
void tidyForForks(js::Realm& realm) {
  realm.isolate()->LowMemoryNotification();
  malloc_trim(0);
  plugHeapGaps();
}

}  // namespace

void rehearseIntl(js::Realm& realm) {
  const v8::HandleScope scope(realm.isolate());
  const auto source = js::toJs(realm.isolate(), R"(
      new Intl.DateTimeFormat().resolvedOptions();
      new Date(0).toLocaleString() + (1.5).toLocaleString() + "a".localeCompare("\xe4"))");
  // The set-up may have taken any of these away.
  const v8::TryCatch ignored(realm.isolate());
  std::ignore = v8::Script::Compile(realm.context(), source).ToLocalChecked()->Run(realm.context());
}

void rehearse(js::Realm& realm) {
  const v8::HandleScope scope(realm.isolate());
  realm.runTask(js::Hook::kRehearse);
  while (ipc::Port* port = realm.surroundings().ports().nextReady()) js::deliverNext(realm, *port);
  touchStack();
}

void rehearseWithoutSupervisor(js::Realm& realm) {
  {
    NoSurroundings surroundings;
    realm.attach(surroundings);
    // Or the calls made here would bring each fork to the point of compiling the runtime, in the midst of its start.
    libnode::delayWarmingUp(true);
    for (int i = 0; i < kRehearsalsBeforeForks; i++) rehearse(realm);
    libnode::delayWarmingUp(false);
  }
  plugHeapGaps();
}

void prepareForReaders(js::Realm& realm) {
  {
    NoSurroundings surroundings;
    realm.attach(surroundings);
    const v8::HandleScope scope(realm.isolate());
    realm.runTask(js::Hook::kLoadReaders);
  }
  tidyForForks(realm);
}

bool warmUpNode(js::Realm& realm) {
  bool hasMore = false;
  {
    NoSurroundings surroundings;
    realm.attach(surroundings);
    const v8::HandleScope scope(realm.isolate());
    hasMore = realm.node->loadAhead();
    libnode::delayWarmingUp(true);
    for (int i = 0; !hasMore && i < kRehearsalsBeforeForks; i++) rehearse(realm);
    libnode::delayWarmingUp(false);
  }
  if (hasMore) return true;
  tidyForForks(realm);
  return false;
}

}  // namespace bulkhead
