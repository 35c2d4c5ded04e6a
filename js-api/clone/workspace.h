#pragma once

#include <memory>

#include "js-api/clone/shapes.h"
#include "js-api/libnode/heap_maker.h"
#include "js-api/realm.h"

namespace bulkhead::js::clone {

/** What a realm keeps from one clone to the next. */
struct Workspace {
  explicit Workspace(v8::Isolate* isolate) : heap(isolate), shapes(isolate), objects(isolate), strings(isolate) {}

  libnode::HeapMaker heap;
  Shapes shapes;
  /** During a read: the objects by their ids, and the slots for strings. */
  libnode::Roots objects;
  libnode::Roots strings;
};

/** Takes the realm's workspace for a while. If a debugger's command clones meanwhile, that gets one of its own. */
class BorrowedWorkspace {
 public:
  explicit BorrowedWorkspace(Realm& realm) : home_(realm.cloning), workspace_(std::move(home_)) {
    if (!workspace_) workspace_ = std::make_shared<Workspace>(realm.isolate());
  }
  BorrowedWorkspace(const BorrowedWorkspace&) = delete;
  BorrowedWorkspace& operator=(const BorrowedWorkspace&) = delete;
  ~BorrowedWorkspace() {
    if (isReady()) home_ = std::move(workspace_);
  }

  bool isReady() const { return workspace_->heap.isReady(); }
  Workspace& operator*() const { return *workspace_; }

 private:
  std::shared_ptr<Workspace>& home_;
  std::shared_ptr<Workspace> workspace_;
};

}  // namespace bulkhead::js::clone
