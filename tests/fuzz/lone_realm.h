#pragma once

#include "ipc/ports/ports.h"
#include "worker/engine/engine.h"

// For the fuzzers that need V8. It is not instrumented: ASan sees only its calls of the C library.
namespace bulkhead::testing {

/** A process with no supervisor, and no limit. */
class Alone final : public js::Surroundings {
 public:
  ~Alone() noexcept override = default;

  ipc::Link& link() override { return link_; }
  ipc::Ports& ports() override { return ports_; }
  ipc::MemoryTable& sharedMemory() override { return memory_; }
  ipc::Vitals& vitals() override { return *reinterpret_cast<ipc::Vitals*>(vitals_.bytes().data()); }
  uv_loop_s& loop() override { std::abort(); }
  void markBusy() override {}
  void print(ipc::Stream /*stream*/, std::string_view /*text*/) override { std::abort(); }
  [[noreturn]] void exit(int /*code*/, std::string_view /*error*/) override { std::abort(); }
  void charge(size_t /*bytes*/) override {}
  void refund(size_t /*bytes*/) override {}
  void collectGarbage() override {}
  void serveRequests() override {}

 private:
  ipc::Mapping vitals_ = ipc::Mapping::anonymous(sizeof(ipc::Vitals));
  ipc::Link link_{nullptr, vitals()};
  ipc::MemoryTable memory_{link_, [](size_t /*bytes*/) {}};
  ipc::Ports ports_{link_, memory_};
};

inline js::Realm& startRealm() {
  js::Realm& realm = (new Engine)->realm();
  realm.attach(*new Alone);
  return realm;
}

}  // namespace bulkhead::testing

/** LeakSanitizer cannot see the pointers in V8's heap, and V8 compares the addresses of locals with the stack's. */
extern "C" const char* __asan_default_options() { return "detect_leaks=0:detect_stack_use_after_return=0"; }
