#pragma once

#include <functional>

#include "ipc/context/supervisor.capnp.h"
#include "supervisor/services/imports/code.h"
#include "supervisor/services/ports/region.h"
#include "supervisor/services/rpc/caller.h"

namespace bulkhead {

class Context;
class FileService;
class LongSource;
class NetworkService;

/**
 * Checks and decodes the calls of one context. What they mean is up to Context and PortTable.
 * Those for ports and shared memory are in context_service_ports.cc.
 */
class ContextService final : public wire::Supervisor::Server {
 public:
  ContextService(Context& context, pid_t pid, ipc::SocketStream& stream, Traffic& traffic,
                 std::function<void(const char*)> onFault);
  ~ContextService();

  using AnyCall = capnp::CallContext<capnp::AnyPointer, capnp::AnyPointer>;
  DispatchCallResult dispatchCall(uint64_t interfaceId, uint16_t methodId, AnyCall call) override;

 private:
  /** The one capability also serves the brokers' interfaces. */
  DispatchCallResult route(uint64_t interfaceId, uint16_t methodId, AnyCall call);

  kj::Promise<void> ready(ReadyContext call) override;
  kj::Promise<void> readCode(ReadCodeContext call) override;
  kj::Promise<void> readMoreCode(ReadMoreCodeContext call) override;
  kj::Promise<void> flushOutput(FlushOutputContext call) override;
  kj::Promise<void> idle(IdleContext call) override;
  kj::Promise<void> catchUp(CatchUpContext call) override;
  kj::Promise<void> collected(CollectedContext call) override;
  kj::Promise<void> reserve(ReserveContext call) override;
  kj::Promise<void> spawn(SpawnContext call) override;
  kj::Promise<void> terminate(TerminateContext call) override;
  kj::Promise<void> openChannel(OpenChannelContext call) override;
  kj::Promise<void> openBroadcast(OpenBroadcastContext call) override;
  kj::Promise<void> post(PostContext call) override;
  kj::Promise<void> read(ReadContext call) override;
  kj::Promise<void> pause(PauseContext call) override;
  kj::Promise<void> unread(UnreadContext call) override;
  kj::Promise<void> openLane(OpenLaneContext call) override;
  kj::Promise<void> flushLane(FlushLaneContext call) override;
  kj::Promise<void> endLane(EndLaneContext call) override;
  kj::Promise<void> allocate(AllocateContext call) override;
  kj::Promise<void> open(OpenContext call) override;
  kj::Promise<void> release(ReleaseContext call) override;
  kj::Promise<void> park(ParkContext call) override;
  kj::Promise<void> unpark(UnparkContext call) override;
  kj::Promise<void> notify(NotifyContext call) override;
  kj::Promise<void> findCompiled(FindCompiledContext call) override;
  kj::Promise<void> keepCompiled(KeepCompiledContext call) override;
  kj::Promise<void> readEnvironment(ReadEnvironmentContext call) override;

  kj::Promise<void> freeze(FreezeContext call) override;
  kj::Promise<void> haltWorkers(HaltWorkersContext call) override;
  kj::Promise<void> listenForBroadcasts(ListenForBroadcastsContext call) override;
  kj::Promise<void> noteUnheard(NoteUnheardContext call) override;

  /** Cuts a long source short, and keeps the rest for `readMoreCode`. Returns how many bytes that is. */
  size_t holdBack(Code& code);

  /** Null, with the error in `answer`, if the machine has none to give. */
  std::shared_ptr<Region> createRegion(uint64_t bytes, Region::Use use, wire::Opened::Builder answer);
  void sendRegion(const std::shared_ptr<Region>& region, wire::Opened::Builder answer);

  Context& context_;
  Traffic& traffic_;
  std::function<void(const char*)> onFault_;
  Caller caller_;
  /** Made on first use. */
  std::unique_ptr<NetworkService> network_;
  std::unique_ptr<FileService> files_;
  kj::Own<capnp::Capability::Server> debugging_;
  kj::Own<capnp::Capability::Server> locks_;
  kj::Own<capnp::Capability::Server> blobUrls_;
  kj::Own<capnp::Capability::Server> sharedWorkers_;
  std::unique_ptr<LongSource> longSource_;
  bool faulted_ = false;
  bool hasJob_ = false;
  bool readingCode_ = false;
  bool reserving_ = false;
  bool catchingUp_ = false;
  bool flushing_ = false;
};

}  // namespace bulkhead
