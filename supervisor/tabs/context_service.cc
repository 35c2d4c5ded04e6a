#include "supervisor/tabs/context_service.h"

#include "ipc/debugging/debugging.capnp.h"
#include "supervisor/base/violation.h"
#include "supervisor/services/imports/batch.h"
#include "supervisor/services/imports/long_source.h"
#include "supervisor/services/rpc/blob_service.h"
#include "supervisor/services/rpc/file_service.h"
#include "supervisor/services/rpc/lock_service.h"
#include "supervisor/services/rpc/network_service.h"
#include "supervisor/tabs/catch_up.h"
#include "supervisor/tabs/codec.h"
#include "supervisor/tabs/shared_worker.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using ipc::sizeHint;

template <typename Broker>
Broker& onFirstUse(std::unique_ptr<Broker>& broker, Caller& caller) {
  if (!broker) broker = std::make_unique<Broker>(caller);
  return *broker;
}

}  // namespace

ContextService::ContextService(Context& context, pid_t pid, ipc::SocketStream& stream, Traffic& traffic,
                               std::function<void(const char*)> onFault)
    : context_(context),
      traffic_(traffic),
      onFault_(std::move(onFault)),
      caller_({.pid = pid,
               .permissions = context.permissions(),
               .account = context.memory().account(),
               .input = context.isTab() ? context.tab().spec().input : nullptr,
               .willFork = context.driver().lineage().willFork},
              context.tab().resources(), context.portTable(), stream, traffic) {}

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
      context_.tab().resources().events.expectCall();
      return onFirstUse(files_, caller_).dispatchCall(interfaceId, methodId, call);
    case capnp::typeId<wire::Locks>():
      if (locks_.get() == nullptr) {
        locks_ = kj::heap<LockService>(caller_, context_.joinLocks(), [this] { context_.tab().idleness().onMail(); });
      }
      return locks_->dispatchCall(interfaceId, methodId, call);
    case capnp::typeId<wire::BlobUrls>():
      if (blobUrls_.get() == nullptr) blobUrls_ = kj::heap<BlobService>(caller_, context_.tab().blobUrls());
      return blobUrls_->dispatchCall(interfaceId, methodId, call);
    case capnp::typeId<wire::SharedWorkers>():
      if (sharedWorkers_.get() == nullptr) sharedWorkers_ = serveSharedWorkers(context_);
      return sharedWorkers_->dispatchCall(interfaceId, methodId, call);
    case capnp::typeId<wire::Debugging>():
      require(context_.debugHooks() != nullptr, "it is not being traced, and not being inspected");
      if (debugging_.get() == nullptr) debugging_ = context_.debugHooks()->serve(caller_);
      return debugging_->dispatchCall(interfaceId, methodId, call);
    default:
      return Server::dispatchCall(interfaceId, methodId, call);
  }
}

kj::Promise<void> ContextService::ready(ReadyContext call) {
  require(!std::exchange(hasJob_, true), "it asked for a second script");
  if (Process* process = context_.process()) process->onReady();
  Code code = context_.takeCode();
  const size_t bytesLeft = holdBack(code);
  auto answer = call.initResults(sizeHint(wireBytesOf(code) + 512));
  encodeJob(context_, code, answer.initJob());
  if (bytesLeft > 0) answer.getJob().getCode().getFile().setBytesLeft(bytesLeft);
  if (!context_.isTab()) {
    answer.getJob().setSharesModules(context_.tab().spec().hostSupplies.modules);
    answer.getJob().setSharesFetch(context_.tab().spec().hostSupplies.fetch);
  }
  context_.driver().completeJob(context_, caller_, call.getParams().getReceipt(), answer);
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::freeze(FreezeContext call) try {
  context_.driver().freeze(context_, caller_, call.getParams().getReceipt(), call.initResults(sizeHint()));
  return kj::READY_NOW;
} catch (const std::system_error& error) {
  context_.stop(Reason::kCrashed, error.what());
  return kj::NEVER_DONE;
}

kj::Promise<void> ContextService::haltWorkers(HaltWorkersContext /*call*/) {
  context_.driver().haltWorkers();
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::readCode(ReadCodeContext call) {
  const auto names = call.getParams().getPaths();
  require(names.size() > 0 && names.size() <= ipc::kMaxPathsInRead, "it asked for too many files at once");
  std::vector<std::string> paths;
  for (const auto name : names) paths.push_back(decodeName(name));
  return caller_.exclusively(readingCode_, [&] {
    return readSomeCode(caller_.tab.disk, context_.permissions(), std::move(paths), caller_.tab.mounts)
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
  longSource_ = std::make_unique<LongSource>(*code, context_.memory().account(), context_.tab().resources().disk);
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
  context_.tab().idleness().reconsider();
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::catchUp(CatchUpContext /*call*/) {
  return caller_.exclusively(catchingUp_, [&] { return whenCaughtUp(context_); });
}

kj::Promise<void> ContextService::collected(CollectedContext /*call*/) {
  context_.tab().compiled().clear();
  context_.memory().onCollected();
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::reserve(ReserveContext call) {
  const auto params = call.getParams();
  const auto bytes = static_cast<int64_t>(std::min<uint64_t>(params.getBytes(), 1024 * ipc::kMaxMemoryBytes));
  if (params.getCollected()) context_.tab().compiled().clear();
  return caller_.exclusively(reserving_, [&] {
    return context_.memory().reserve(bytes, params.getCollected()).then([call](ContextMemory::Grant grant) mutable {
      auto results = call.initResults(sizeHint());
      results.setVerdict(grant.verdict);
      results.setAllowance(grant.allowance);
    });
  });
}

kj::Promise<void> ContextService::spawn(SpawnContext call) {
  const auto params = call.getParams();
  auto permissions = context_.permissions();
  if (params.hasPermissions()) {
    auto narrowed = narrow(*permissions, decode(params.getPermissions()), context_.tab().spec().cwd);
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

kj::Promise<void> ContextService::noteUnheard(NoteUnheardContext call) {
  context_.setUnheardAccident(
      call.getParams().hasAccident() ? std::optional(decodeAccident(call.getParams().getAccident())) : std::nullopt);
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::findCompiled(FindCompiledContext call) {
  const std::string key = decodeKey(call.getParams().getKey());
  auto results = call.initResults(sizeHint());
  if (context_.permissions() != context_.tab().root().permissions()) return kj::READY_NOW;
  const auto [code, wanted] = context_.tab().compiled().find(key);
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
  context_.tab().compiled().keep(decodeKey(call.getParams().getKey()), code);
  return kj::READY_NOW;
}

kj::Promise<void> ContextService::readEnvironment(ReadEnvironmentContext call) {
  const auto variables = context_.permissions()->variables();
  auto out = call.initResults(sizeHint()).initVariables(variables.size());
  for (unsigned i = 0; i < out.size(); i++) out.set(i, ipc::toWire(variables[i]));
  return kj::READY_NOW;
}

}  // namespace bulkhead
