#pragma once

#include "supervisor/base/thread_pool.h"
#include "supervisor/services/rpc/caller.h"
#include "supervisor/services/rpc/slot_server.h"

namespace bulkhead {

/** Serves files.capnp to one context: keeps its open files, and sends what may block to the pool. */
class FileService final : public wire::Files::Server {
 public:
  explicit FileService(Caller& caller);
  ~FileService();
  KJ_DISALLOW_COPY_AND_MOVE(FileService);

 private:
  using Answer = ipc::Result<files::OperationResult>;
  using Place = FileTable::Place;

  kj::Promise<void> perform(PerformContext call) override;
  kj::Promise<void> begin(BeginContext call) override;
  kj::Promise<void> borrow(BorrowContext call) override;
  kj::Promise<void> openSlot(OpenSlotContext call) override;

  template <typename Call>
  kj::Promise<void> serve(Call call);
  ipc::Result<Place> takePlace();
  /** Wherever its file or path lies. */
  kj::Promise<Answer> run(const std::shared_ptr<files::Request>& request);
  bool isMounted(const files::Request& request) const;
  kj::Promise<Answer> runInPackages(const std::shared_ptr<files::Request>& request, const std::string& path);
  kj::Promise<Answer> copyBetweenMounts(const files::Request& request);
  kj::Promise<Answer> copyRest(const std::shared_ptr<const files::OpenFile>& from,
                               const std::shared_ptr<const files::OpenFile>& to);
  kj::Promise<Answer> runOnPool(const std::shared_ptr<files::Request>& request);
  kj::Promise<Answer> retryWhenReady(const std::shared_ptr<files::Request>& request);
  bool hasPlentyOfPlaces() const;
  void makeSlot();
  void restockSlot();

  Caller& caller_;
  ThreadPool::Queue disk_;
  std::shared_ptr<files::Scope> scope_;
  std::shared_ptr<FileTable> table_ = std::make_shared<FileTable>();
  std::shared_ptr<SlotServer> slotServer_;
  Charge slotCharge_;
  bool isServingSlot_ = false;
  kj::Promise<void> slotServed_ = nullptr;
  size_t begun_ = 0;
  bool performing_ = false;
};

}  // namespace bulkhead
