#pragma once

#include "worker/event_loop.h"
#include "worker/inspector/agent.h"
#include "worker/output_writer.h"
#include "worker/zygote.h"

namespace bulkhead {

/** All that a forked process adds to the engine that it inherits. */
class Context final : public js::Surroundings {
 public:
  Context(Engine& engine, Birth birth);
  ~Context() noexcept override;

  /** Completes the seal, waits for a job, and does it. The forks of a template go on from here too. */
  [[noreturn]] void run();

  ipc::Link& link() override { return link_; }
  ipc::Ports& ports() override { return ports_; }
  ipc::MemoryTable& sharedMemory() override { return sharedMemory_; }
  ipc::Vitals& vitals() override { return *reinterpret_cast<ipc::Vitals*>(vitals_.bytes().data()); }
  uv_loop_t& loop() override { return loop_->uv(); }
  void markBusy() override { loop_->markBusy(); }
  void print(ipc::Stream stream, std::string_view text) override { output_->write(stream, text); }
  [[noreturn]] void exit(int code, std::string_view error) override;
  void charge(size_t bytes) override { engine_.meter.charge(bytes); }
  void refund(size_t bytes) override { engine_.meter.remove(bytes); }
  void collectGarbage() override { budget_.collect(); }
  void serveRequests() override;

 private:
  /** Needs system calls that the last seal takes away. */
  void begin(ipc::ForkKind kind);
  /** Returns only if it is that of a sandbox or template, with its host connected. */
  void takeJob();
  /** Returns only in a template, with the socket on which it is to serve forks. */
  kj::AutoCloseFd serveHost();
  /** Null, with the call failed, if the template still holds what its forks could not share. */
  kj::AutoCloseFd askToFreeze();
  /** Lets go of all that is shared with another process, and returns in each fork. */
  void forkFromHere(kj::AutoCloseFd socket);

  static void onInterrupt(v8::Isolate* isolate, void* self);
  static bool hasUrgentRequests(void* self);

  Engine& engine_;
  ipc::ForkKind kind_{};
  ipc::Mapping vitals_;
  ipc::Link link_;
  ipc::MemoryTable sharedMemory_;
  ipc::Ports ports_;
  MemoryBudget budget_;
  std::unique_ptr<OutputWriter> output_;
  std::unique_ptr<EventLoop> loop_;
  /** Null without `--inspect`. */
  std::unique_ptr<Agent> agent_;
  /** Null unless it is a sandbox or template. */
  std::unique_ptr<js::Guest> guest_;
};

}  // namespace bulkhead
