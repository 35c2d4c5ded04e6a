#pragma once

#include "js-api/surroundings.h"

namespace bulkhead::js {

class Realm;

/**
 * All that the event loop and the native APIs know of a host program. A context starts with `Standalone`, and a
 * sandbox replaces that with the `Guest` of hosted/guest.h. embedding.ts is the same for TypeScript.
 */
class Embedding {
 public:
  virtual ~Embedding() = default;

  /** What the script prints. `level` is that of a `console` method, or empty. */
  virtual void print(ipc::Stream stream, std::string_view level, std::string_view text) = 0;
  /** The script is about to start a worker, which will have this port. */
  virtual void noteWorker(uint64_t port) = 0;

  /** In each turn of the event loop: runs a task for each thing that has come from the host. */
  virtual void deliver() = 0;
  /** False if there is something to deliver. Otherwise the next such thing will wake the event loop. */
  virtual bool trySleep() = 0;
  /** Where a task has ended with `isInterrupting` set: makes the engine fit to go on, and clears that. */
  virtual void recover() {}

  /** The engine has been told to terminate the running task. Code that blocks must return. */
  bool isInterrupting = false;
};

/** For an ordinary script, which has no host. */
class Standalone final : public Embedding {
 public:
  explicit Standalone(Realm& realm) : realm_(realm) {}

  void print(ipc::Stream stream, std::string_view level, std::string_view text) override;
  void noteWorker(uint64_t /*port*/) override {}
  void deliver() override {}
  bool trySleep() override { return true; }

 private:
  Realm& realm_;
};

}  // namespace bulkhead::js
