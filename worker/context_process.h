#pragma once

#include "worker/event_loop.h"
#include "worker/inspector/agent.h"
#include "worker/output_writer.h"
#include "worker/zygote.h"

namespace bulkhead {
namespace js {
class Guest;
}

using JobAnswer = capnp::Response<wire::Supervisor::ReadyResults>;

/**
 * All that a forked process adds to the engine that it inherits, whatever its job: its link to the supervisor, its
 * ports, its event loop and so on. It also does what the supervisor asks of it by signal.
 */
class ContextProcess final : public js::Surroundings {
 public:
  ContextProcess(Engine& engine, Birth birth);
  ~ContextProcess() noexcept override;

  ipc::ForkKind kind() const { return kind_; }
  js::Realm& realm() { return engine_.realm(); }
  EventLoop& eventLoop() { return *loop_; }

  /** Blocks for a job, and takes on its stack, time zone and locale. A sandbox's comes with its channel. */
  std::pair<JobAnswer, std::vector<kj::AutoCloseFd>> awaitJob();
  void setAgent(std::unique_ptr<Agent> agent) { agent_ = std::move(agent); }
  void setGuest(js::Guest& guest) { guest_ = &guest; }
  /** Lets go of all that is shared with another process, serves forks on `socket`, and returns in each of them. */
  void forkFromHere(kj::AutoCloseFd socket);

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

  void checkCalls();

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
  /** Null without a host. */
  js::Guest* guest_ = nullptr;
  bool isChasing_ = false;
};

}  // namespace bulkhead
