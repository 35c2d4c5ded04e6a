#pragma once

#include "ipc/files/slot.h"
#include "supervisor/services/rpc/file_table.h"

namespace bulkhead {

/** Does the requests in one context's `FileSlot`, on a thread of the pool. It may outlive the context. */
struct SlotServer {
  /** Until the context pauses, or it is time to let another context of the tab have the thread. */
  void serve();

  ipc::FileSlot slot;
  const std::shared_ptr<files::Scope> scope;
  const std::shared_ptr<FileTable> table;
  /** For the words of a refusal. */
  const bool isHosted;
};

}  // namespace bulkhead
