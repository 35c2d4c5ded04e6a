#include "supervisor/services/rpc/guard.h"

#include <capnp/rpc.capnp.h>

#include "ipc/context/protocol.h"
#include "supervisor/base/violation.h"

namespace bulkhead {

void Guard::admit(capnp::MessageReader& incoming) {
  const auto message = incoming.getRoot<capnp::rpc::Message>();
  if (message.isBootstrap()) {
    require(bootstrap_ == Bootstrap::kNotAsked, "it asked for a second bootstrap");
    bootstrap_ = Bootstrap::kAsked;
    bootstrapQuestion_ = message.getBootstrap().getQuestionId();
    unanswered_++;
    return;
  }
  // No other answer holds a capability, so no other needs finishing.
  if (message.isFinish()) {
    require(bootstrap_ == Bootstrap::kAsked && message.getFinish().getQuestionId() == bootstrapQuestion_,
            "it cancelled a call");
    bootstrap_ = Bootstrap::kFinished;
    return;
  }
  require(message.isCall(), "it sent an RPC message that is not a call");
  const auto call = message.getCall();
  if (const auto target = call.getTarget(); !target.isImportedCap()) {
    const auto answer = target.getPromisedAnswer();
    require(bootstrap_ == Bootstrap::kAsked && answer.getQuestionId() == bootstrapQuestion_ &&
                answer.getTransform().size() == 0,
            "it called something other than its supervisor");
  }
  require(call.getParams().getCapTable().size() == 0, "it sent a capability");
  require(call.getNoPromisePipelining(), "it asked for pipelining");
  require(call.getSendResultsTo().isCaller() && !call.getOnlyPromisePipeline(), "it redirected an answer");
  unanswered_++;
}

std::optional<std::string> Guard::observe(capnp::MessageReader& outgoing) {
  const auto message = outgoing.getRoot<capnp::rpc::Message>();
  if (message.isAbort()) return ipc::toString(message.getAbort().getReason());
  if (!message.isReturn()) return std::nullopt;
  unanswered_--;
  if (message.getReturn().isException()) return ipc::toString(message.getReturn().getException().getReason());
  return std::nullopt;
}

}  // namespace bulkhead
