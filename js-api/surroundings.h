#pragma once

#include <string_view>

#include "ipc/context/vitals.h"

struct uv_loop_s;

namespace bulkhead::ipc {
class Link;
class MemoryTable;
class Ports;
}  // namespace bulkhead::ipc

namespace bulkhead::js {

/** All that the script's APIs need from the process that they run in. */
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  virtual ipc::Link& link() = 0;
  virtual ipc::Ports& ports() = 0;
  virtual ipc::MemoryTable& sharedMemory() = 0;
  virtual ipc::Vitals& vitals() = 0;

  /** A callback on this loop must call `markBusy` before it takes anything in. */
  virtual uv_loop_s& loop() = 0;
  virtual void markBusy() = 0;

  /** Once this returns, the text outlives the process. */
  virtual void print(ipc::Stream stream, std::string_view text) = 0;
  [[noreturn]] virtual void exit(int code, std::string_view error) = 0;

  /** Before allocating outside V8. May collect garbage, and does not return if there is no room. */
  virtual void charge(size_t bytes) = 0;
  virtual void refund(size_t bytes) = 0;
  virtual void collectGarbage() = 0;

  /** For code that blocks: does what the supervisor has asked for meanwhile. */
  virtual void serveRequests() = 0;
};

}  // namespace bulkhead::js
