#include "supervisor/front/debugging/context_debugging.h"

#include "ipc/debugging/debugging.capnp.h"
#include "supervisor/base/violation.h"
#include "supervisor/front/inspector/target.h"
#include "supervisor/front/trace/tracer.h"
#include "supervisor/services/rpc/caller.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

/** Checks one context's calls of debugging.capnp. What they mean is up to its Track and its Target. */
class DebuggingService final : public wire::Debugging::Server {
 public:
  DebuggingService(Context& context, Caller& caller, Track* track, Target* target)
      : context_(context), caller_(caller), track_(track), target_(target) {}

 private:
  Track& track() const {
    require(track_ != nullptr, "it is not being traced");
    return *track_;
  }

  Target& target() const {
    require(target_ != nullptr, "it is not being inspected");
    return *target_;
  }

  kj::Promise<void> openTrace(OpenTraceContext call) override {
    auto results = call.initResults(ipc::sizeHint());
    results.setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
    results.setTab(context_.tab().root().id());
    results.setContext(context_.id());
    const auto memory = std::make_shared<kj::AutoCloseFd>(track().open());
    if (*memory != nullptr) caller_.hand({memory->get()}, memory);
    return kj::READY_NOW;
  }

  kj::Promise<void> flushTrace(FlushTraceContext /*call*/) override {
    return caller_.exclusively(flushing_, [&] { return track().flush(); });
  }

  kj::Promise<void> takeCommands(TakeCommandsContext call) override {
    target().takeCommands(call.initResults(ipc::sizeHint()));
    return kj::READY_NOW;
  }

  kj::Promise<void> send(SendContext call) override {
    const auto params = call.getParams();
    return caller_.exclusively(
        sending_, [&] { return target().send(params.getSession(), asText(params.getPart()), params.getMore()); });
  }

  Context& context_;
  Caller& caller_;
  Track* track_;
  Target* target_;
  bool sending_ = false;
  bool flushing_ = false;
};

class ContextDebugging final : public DebugHooks {
 public:
  ContextDebugging(Context& context, Tracer* tracer, Inspector* inspector)
      : context_(context),
        track_(tracer != nullptr ? tracer->follow(context) : nullptr),
        target_(inspector != nullptr ? std::make_unique<Target>(*inspector, context) : nullptr) {}

  void completeJob(wire::Job::Builder job) const override {
    job.setIsTraced(track_ != nullptr);
    job.setIsInspected(target_ != nullptr);
    job.setWaitsForDebugger(isPaused());
  }

  kj::Own<capnp::Capability::Server> serve(Caller& caller) override {
    return kj::heap<DebuggingService>(context_, caller, track_.get(), target_.get());
  }

  bool isPaused() const override { return target_ && target_->isPaused(); }
  Duration withoutPauses(Duration cpu) const override { return target_ ? target_->withoutPauses(cpu) : cpu; }

  void onEnd(const Outcome& outcome) override {
    if (track_) track_->end(outcome);
  }

 private:
  Context& context_;
  std::unique_ptr<Track> track_;
  std::unique_ptr<Target> target_;
};

}  // namespace

std::unique_ptr<DebugHooks> debugContext(Context& context, Tracer* tracer, Inspector* inspector) {
  return std::make_unique<ContextDebugging>(context, tracer, inspector);
}

}  // namespace bulkhead
