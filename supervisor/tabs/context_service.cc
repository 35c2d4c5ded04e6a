#include "supervisor/tabs/context_service.h"

#include "ipc/base/ring.h"
#include "supervisor/base/violation.h"
#include "supervisor/front/debugging/debugging_service.h"
#include "supervisor/services/imports/batch.h"
#include "supervisor/services/imports/long_source.h"
#include "supervisor/services/rpc/file_service.h"
#include "supervisor/services/rpc/network_service.h"
#include "supervisor/tabs/codec.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using ipc::sizeHint;

constexpr size_t kFewRegions = 8;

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

template <typename Items>
capnp::MessageSize sizeOfAll(const Items& items) {
  size_t bytes = 0;
  for (const auto& item : items) bytes += wireBytesOf(item);
  return sizeHint(bytes);
}

template <typename Broker>
Broker& onFirstUse(std::unique_ptr<Broker>& broker, Caller& caller) {
  if (!broker) broker = std::make_unique<Broker>(caller);
  return *broker;
}

}  // namespace

ContextService::ContextService(Context& context, ipc::SocketStream& stream, Traffic& traffic,
                               std::function<void(const char*)> onFault)
    : context_(context), traffic_(traffic), onFault_(std::move(onFault)), caller_(context, stream, traffic) {}

ContextService::~ContextService() = default;

ContextService::DispatchCallResult ContextService::dispatchCall(uint64_t interfaceId, uint16_t methodId, AnyCall call) {
  traffic_.calls++;
  try {
    if (!faulted_) return context_.workload().serve([&] { return route(interfaceId, methodId, call); });
  } catch (const Violation& fault) {
    onFault_(fault.what());
  } catch (const kj::Exception& fault) {
    onFault_(fault.getDescription().cStr());
  }
  faulted_ = true;
  return {.promise = kj::NEVER_DONE, .isStreaming = false, .allowCancellation = true};
}

ContextService::DispatchCallResult ContextService::route(uint64_t interfaceId, uint16_t methodId, AnyCall call) {
  switch (interfaceId) {
    case capnp::typeId<wire::Network>():
      return onFirstUse(network_, caller_).dispatchCall(interfaceId, methodId, call);
    case capnp::typeId<wire::Files>():
      context_.tab().supervisor.events.expectCall();
      return onFirstUse(files_, caller_).dispatchCall(interfaceId, methodId, call);
    case capnp::typeId<wire::Debugging>():
      return onFirstUse(debugging_, caller_).dispatchCall(interfaceId, methodId, call);
    default:
      return Server::dispatchCall(interfaceId, methodId, call);
  }
}

kj::Promise<void> ContextService::ready(ReadyContext call) {
  require(!std::exchange(hasJob_, true), "it asked for a second script");
  Code code = context_.takeCode();
  const size_t bytesLeft = holdBack(code);
  auto answer = call.initResults(sizeHint(wireBytesOf(code) + 512));
  encodeJob(context_, code, answer.initJob());
  if (bytesLeft > 0) answer.getJob().getCode().getFile().setBytesLeft(bytesLeft);
  if (Embedding* embedding = context_.embedding()) {
    answer.setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
    const auto channel = std::make_shared<std::array<kj::AutoCloseFd, 2>>(embedding->takeChannel());
    caller_.hand({channel->begin(), channel->end()}, channel);
  }
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::freeze(FreezeContext call) {
  Embedding* embedding = context_.embedding();
  require(embedding != nullptr && embedding->isTemplate() && !embedding->isFreezing(), "it is no template");
  auto answer = call.initResults(sizeHint());
  answer.setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
  if (const auto held = heldByTemplate(); !held.empty()) {
    ipc::Failure{.code = EBUSY, .reason = std::string(held)}.write(answer.initFailure());
    return kj::READY_NOW;
  }
  try {
    const auto socket = std::make_shared<kj::AutoCloseFd>(embedding->beginFreezing());
    caller_.hand({socket->get()}, socket);
  } catch (const std::system_error& error) {
    context_.stop(Reason::kCrashed, error.what());
    return kj::NEVER_DONE;
  }
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::haltWorkers(HaltWorkersContext /*call*/) {
  require(context_.embedding() != nullptr, "it is no sandbox");
  context_.embedding()->setResting(true);
  return kj::READY_NOW;
}

std::string_view ContextService::heldByTemplate() {
  if (context_.tab().liveContexts > 1) return "a worker";
  if (caller_.socketPlaces > 0) return "a socket";
  if (*context_.tab().openFiles > 0) return "a file";
  if (context_.portTable().regionCount() > 0) return "memory that it has shared with a worker";
  if (context_.portTable().openCallsAllowed() > 0)
    return "a BroadcastChannel, a port to a worker, or an Atomics.waitAsync";
  return "";
}

kj::Promise<void> ContextService::readCode(ReadCodeContext call) {
  const auto names = call.getParams().getPaths();
  require(names.size() > 0 && names.size() <= ipc::kMaxPathsInRead, "it asked for too many files at once");
  std::vector<std::string> paths;
  for (const auto name : names) paths.push_back(decodeName(name));
  return caller_.exclusively(readingCode_, [&] {
    return readSomeCode(context_.tab().disk, context_.permissions(), std::move(paths))
        .then([this, call](std::vector<Code> files) mutable {
          for (Code& file : files) {
            if (!file) file.error().message = caller_.explain(std::move(file.error().message));
          }
          const size_t bytesLeft = holdBack(files.back());
          auto out = call.initResults(sizeOfAll(files)).initFiles(files.size());
          for (unsigned i = 0; i < out.size(); i++) encode(files[i], out[i]);
          if (bytesLeft > 0) out[out.size() - 1].getFile().setBytesLeft(bytesLeft);
        });
  });
}

size_t ContextService::holdBack(Code& code) {
  if (!code || code->source.size() <= LongSource::kPieceBytes) return 0;
  longSource_ = std::make_unique<LongSource>(*code, context_.memory().account(), context_.tab().disk);
  return longSource_->bytesLeft();
}

kj::Promise<void> ContextService::readMoreCode(ReadMoreCodeContext call) {
  require(longSource_ != nullptr, "it asked for more of a file that it has whole");
  const std::string_view piece = longSource_->takePiece();
  call.initResults(sizeHint(piece.size())).setPiece(ipc::toWire(asBytes(piece)));
  if (longSource_->bytesLeft() == 0) longSource_.reset();
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::flushOutput(FlushOutputContext call) {
  if (!call.getParams().getWait()) return context_.flushOutput(false);
  return caller_.exclusively(flushing_, [&] { return context_.flushOutput(true); });
}

kj::Promise<void> ContextService::idle(IdleContext /*call*/) {
  context_.tab().idleness.reconsider();
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::collected(CollectedContext /*call*/) {
  context_.tab().compiled.clear();
  context_.memory().onCollected();
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::reserve(ReserveContext call) {
  const auto params = call.getParams();
  const auto bytes = static_cast<int64_t>(std::min<uint64_t>(params.getBytes(), 1024 * ipc::kMaxMemoryBytes));
  if (params.getCollected()) context_.tab().compiled.clear();
  return caller_.exclusively(reserving_, [&] {
    return context_.memory().reserve(bytes, params.getCollected()).then([call](ContextMemory::Grant grant) mutable {
      auto results = call.initResults(sizeHint());
      results.setVerdict(static_cast<wire::Verdict>(grant.verdict));
      results.setAllowance(grant.allowance);
    });
  });
}

kj::Promise<void> ContextService::spawn(SpawnContext call) {
  const auto params = call.getParams();
  auto permissions = context_.permissions();
  if (params.hasPermissions()) {
    auto narrowed = narrow(*permissions, decode(params.getPermissions()), context_.tab().spec.cwd);
    if (!narrowed) {
      narrowed.error().write(call.initResults(sizeHint()).initFailure());
      return kj::READY_NOW;
    }
    permissions = std::make_shared<Permissions>(std::move(*narrowed));
  }
  context_.spawn(params.getPort(), decode(params.getScript()), decode(params.getLimits()), std::move(permissions));
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::terminate(TerminateContext call) {
  context_.terminate(call.getParams().getPort());
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::openChannel(OpenChannelContext call) {
  context_.portTable().openChannel(call.getParams().getFirst(), call.getParams().getSecond());
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::openBroadcast(OpenBroadcastContext call) {
  const auto name = call.getParams().getName();
  require(name.size() <= ipc::kMaxNameBytes, "it sent a name that is too long");
  context_.portTable().openBroadcast(call.getParams().getPort(), std::string(asText(name)));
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
      [](ReadContext call, const std::vector<Taken>& batch) {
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
  if (const auto lane = createRegion(params.getBytes(), Region::Use::kLane, answer)) {
    context_.portTable().openLane(params.getPort(), lane);
    sendRegion(lane, answer);
  }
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
  Tab& tab = context_.tab();
  if (use == Region::Use::kLane && bytes < ipc::kLargeFrame && !context_.memory().hasPlenty()) {
    answer.setError("a small lane is only a shortcut, and memory is short");
    return nullptr;
  }
  if (tab.descriptors->wantsCollection()) {
    for (Context* member : tab.root().family()) {
      if (member->isRunning() && member->portTable().regionCount() > kFewRegions) member->memory().askToCollect();
    }
  }
  try {
    return std::make_shared<Region>(++tab.supervisor.lastMemoryId, bytes, use, context_.memory().account(),
                                    tab.descriptors, tab.switchboard.chores());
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

kj::Promise<void> ContextService::noteUnheard(NoteUnheardContext call) {
  context_.setUnheardAccident(
      call.getParams().hasAccident() ? std::optional(decodeAccident(call.getParams().getAccident())) : std::nullopt);
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::findCompiled(FindCompiledContext call) {
  const std::string key = decodeKey(call.getParams().getKey());
  auto results = call.initResults(sizeHint());
  if (context_.permissions() != context_.tab().root().permissions()) return kj::READY_NOW;
  const auto [code, wanted] = context_.tab().compiled.find(key);
  results.setWanted(wanted);
  if (code) {
    context_.portTable().hold(code);
    encode(*code, results.initCode());
  }
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::keepCompiled(KeepCompiledContext call) {
  const auto& code = context_.portTable().region(call.getParams().getCode());
  require(context_.permissions() == context_.tab().root().permissions() && !code->isLane(),
          "it left code that it was not asked for");
  context_.tab().compiled.keep(decodeKey(call.getParams().getKey()), code);
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::readEnvironment(ReadEnvironmentContext call) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : context_.permissions()->env) {
    if (value) variables.push_back(name + '=' + *value);
  }
  auto out = call.initResults(sizeHint()).initVariables(variables.size());
  for (unsigned i = 0; i < out.size(); i++) out.set(i, ipc::toWire(variables[i]));
  return kj::READY_NOW;
}

}  // namespace bulkhead
