// A context's calls for its ports and shared memory.
#include "ipc/base/ring.h"
#include "supervisor/base/violation.h"
#include "supervisor/tabs/codec.h"
#include "supervisor/tabs/context_service.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using ipc::sizeHint;

/** Gives `start` a function that answers the call, whenever it is called. */
template <typename Call, typename Start, typename Write>
kj::Promise<void> answerLater(Call call, Traffic& traffic, Start start, Write write) {
  call.releaseParams();
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  auto done = std::make_shared<kj::Own<kj::PromiseFulfiller<void>>>(kj::mv(fulfiller));
  start([call, &traffic, write, done](const auto& result) {
    // The call dies with its connection.
    if (!(*done)->isWaiting()) return;
    write(call, result);
    traffic.answers++;
    (*done)->fulfill();
  });
  return kj::mv(promise);
}

}  // namespace

kj::Promise<void> ContextService::openChannel(OpenChannelContext call) {
  context_.portTable().openChannel(call.getParams().getFirst(), call.getParams().getSecond());
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::openBroadcast(OpenBroadcastContext call) {
  context_.portTable().openBroadcast(call.getParams().getPort(), decodeName(call.getParams().getName()));
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::post(PostContext call) {
  context_.portTable().post(call.getParams().getPort(), decode(call.getParams().getMessage()));
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::read(ReadContext call) {
  const ipc::PortId port = call.getParams().getPort();
  return answerLater(
      call, traffic_, [&](auto answer) { context_.portTable().read(port, std::move(answer)); },
      [&idleness = context_.tab().idleness()](ReadContext call, const std::vector<Taken>& batch) {
        idleness.onMail();
        auto out = call.initResults(sizeOfAll(batch)).initEntries(batch.size());
        for (unsigned i = 0; i < out.size(); i++) encode(batch[i], out[i]);
      });
}

kj::Promise<void> ContextService::pause(PauseContext call) {
  context_.portTable().pause(call.getParams().getPort());
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::unread(UnreadContext call) {
  const ipc::PortId port = call.getParams().getPort();
  if (const auto entry = call.getParams().getEntry(); entry.isMessage()) {
    context_.portTable().unread(port, decode(entry.getMessage()));
  } else if (entry.isLane()) {
    context_.portTable().unreadLane(port, entry.getLane().getId());
  } else {
    require(entry.isLaneEnd(), "it put back an entry that only the supervisor makes");
    context_.portTable().unreadLaneEnd(port);
  }
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::openLane(OpenLaneContext call) {
  const auto params = call.getParams();
  auto answer = call.initResults(sizeHint());
  answer.setReceipt(caller_.renewReceipt(params.getReceipt()));
  require(params.getBytes() >= ipc::ringBytesFor(0), "it asked for a lane that is too small");
  if (!context_.portTable().hasRoomForLane(params.getPort())) {
    answer.setError("broadcasts have all the lanes that they may");
  } else if (const auto lane = createRegion(params.getBytes(), Region::Use::kLane, answer)) {
    try {
      context_.portTable().openLane(params.getPort(), lane);
      sendRegion(lane, answer);
    } catch (const std::system_error& error) {
      answer.setError(error.what());
    }
  }
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::flushLane(FlushLaneContext call) {
  context_.portTable().flushLane(call.getParams().getPort());
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::endLane(EndLaneContext call) {
  context_.portTable().endLane(call.getParams().getPort());
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::allocate(AllocateContext call) {
  auto answer = call.initResults(sizeHint());
  answer.setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
  if (const auto region = createRegion(call.getParams().getBytes(), Region::Use::kData, answer)) {
    context_.portTable().hold(region);
    sendRegion(region, answer);
  }
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::open(OpenContext call) {
  auto answer = call.initResults(sizeHint());
  answer.setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
  const auto region = context_.portTable().region(call.getParams().getMemory());
  context_.portTable().hold(region);
  sendRegion(region, answer);
  return kj::READY_NOW;
}

std::shared_ptr<Region> ContextService::createRegion(uint64_t bytes, Region::Use use, wire::Opened::Builder answer) {
  require(bytes > 0 && bytes <= ipc::kMaxMemoryBytes, "it asked for an impossible amount of memory");
  if (use == Region::Use::kLane && bytes < ipc::kLargeFrame && !context_.memory().hasPlenty()) {
    answer.setError("a small lane is only a shortcut, and memory is short");
    return nullptr;
  }
  try {
    return context_.tab().makeRegion(bytes, use, context_.memory().account());
  } catch (const std::runtime_error& error) {
    answer.setError(error.what());
    return nullptr;
  }
}

void ContextService::sendRegion(const std::shared_ptr<Region>& region, wire::Opened::Builder answer) {
  encode(*region, answer.initMemory());
  answer.setHasDoorbell(region->isLane());
  caller_.hand(region->descriptors(), region);
}

kj::Promise<void> ContextService::release(ReleaseContext call) {
  const auto params = call.getParams();
  require(params.getPorts().size() <= ipc::kMaxReleases && params.getMemory().size() <= ipc::kMaxReleases,
          "it released too much in one call");
  for (const ipc::PortId port : params.getPorts()) context_.portTable().close(port);
  for (const ipc::MemoryId memory : params.getMemory()) context_.portTable().release(memory);
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::park(ParkContext call) {
  const ipc::MemoryId memory = call.getParams().getMemory();
  const uint64_t offset = call.getParams().getOffset();
  const uint64_t ticket = call.getParams().getTicket();
  return answerLater(
      call, traffic_, [&](auto answer) { context_.portTable().park(memory, offset, ticket, std::move(answer)); },
      [](ParkContext call, bool notified) { call.initResults(sizeHint()).setNotified(notified); });
}

kj::Promise<void> ContextService::unpark(UnparkContext call) {
  context_.portTable().unpark(call.getParams().getTicket());
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::notify(NotifyContext call) {
  const auto params = call.getParams();
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<uint32_t>();
  context_.portTable().notify(params.getMemory(), params.getOffset(), params.getCount(),
                              [done = std::make_shared<decltype(fulfiller)>(kj::mv(fulfiller))](uint32_t woken) {
                                (*done)->fulfill(kj::mv(woken));
                              });
  return promise.then([call](uint32_t woken) mutable { call.initResults(sizeHint()).setWoken(woken); });
}

kj::Promise<void> ContextService::listenForBroadcasts(ListenForBroadcastsContext call) {
  context_.setListensForBroadcasts(call.getParams().getListens());
  return kj::READY_NOW;
}

}  // namespace bulkhead
