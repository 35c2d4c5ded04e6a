#include "supervisor/services/rpc/slot_server.h"

#include "supervisor/base/violation.h"
#include "supervisor/services/rpc/caller.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;
using files::Operation;

/** The loop then gets to look at the tab's time too, which a context that mostly sleeps gives it no tick for. */
constexpr auto kLongestTurn = 20ms;

/** Empty if the request is left to the loop, with nothing done. */
std::optional<ipc::Result<files::OperationResult>> attempt(files::Scope& scope, FileTable& table,
                                                           const ipc::FileRequest& asked) try {
  files::Request request = files::checkedCopyOf(asked);
  if (files::mayOpen(request.operation) && table.sparePlaces() == 0) return std::nullopt;
  if (asked.file != 0) {
    request.file = table.find(asked.file);
    if (!request.file) return std::nullopt;
  }
  if (request.operation == Operation::CLOSE && !table.removeAndSparePlace(asked.file)) return std::nullopt;
  auto result = files::perform(scope, request);
  if (files::mustWaitForPeer(request, result)) return std::nullopt;
  return result;
} catch (const Violation&) {
  return std::nullopt;
}

}  // namespace

void SlotServer::serve() {
  slot.open();
  for (const auto end = Clock::now() + kLongestTurn; Clock::now() < end;) {
    const auto asked = slot.awaitRequest();
    if (!asked || scope->ended) break;
    const auto done = attempt(*scope, *table, *asked);
    if (!done) {
      slot.decline();
    } else if (const auto& result = *done; !result) {
      slot.answer({.failure = {.code = result.error().code, .reason = explain(result.error().reason, isHosted)}});
    } else if (const uint32_t id = result->file ? table->keepInSparePlace(result->file) : 0; result->file && id == 0) {
      slot.answer({.failure = {.code = EMFILE}});
    } else {
      slot.answer(result->toReply(id));
    }
  }
  slot.close();
}

}  // namespace bulkhead
