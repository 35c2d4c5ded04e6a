#pragma once

#include "worker/event_loop.h"
#include "worker/output_writer.h"
#include "worker/zygote.h"

namespace bulkhead {

/** All that a forked process adds to the engine that it inherits. */
class Context final : public js::Host {
 public:
  /** Needs system calls that the last seal takes away. */
  Context(Engine& engine, Birth birth);
  ~Context() noexcept override = default;

  /** Waits for a script, and runs it. The process must be sealed. */
  [[noreturn]] void run();

  ipc::Link& link() override { return link_; }
  ipc::Ports& ports() override { return ports_; }
  ipc::MemoryTable& sharedMemory() override { return sharedMemory_; }
  ipc::Vitals& vitals() override { return birth_.vitals(); }
  uv_loop_t& loop() override { return loop_.uv(); }
  void markBusy() override { loop_.markBusy(); }
  void print(ipc::Stream stream, std::string_view text) override { output_.write(stream, text); }
  [[noreturn]] void exit(int code, std::string_view error) override;
  void charge(size_t bytes) override { engine_.meter.charge(bytes); }
  void refund(size_t bytes) override { engine_.meter.remove(bytes); }
  void collectGarbage() override { treasurer_.collect(); }
  void serveRequests() override;

 private:
  static void onInterrupt(v8::Isolate* isolate, void* self);
  static bool hasUrgentRequests(void* self);

  Engine& engine_;
  Birth birth_;
  ipc::Link link_;
  ipc::MemoryTable sharedMemory_;
  ipc::Ports ports_;
  OutputWriter output_;
  Treasurer treasurer_;
  EventLoop loop_;
};

}  // namespace bulkhead
