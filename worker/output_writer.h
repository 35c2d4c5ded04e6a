#pragma once

#include "ipc/base/ring.h"
#include "ipc/context/link.h"

namespace bulkhead {

/** Writes a context's output into the ring that the supervisor reads, and waits while that is full. */
class OutputWriter {
 public:
  explicit OutputWriter(ipc::Link& link) : link_(link), ring_(link.vitals().outputRing) {}

  void write(ipc::Stream stream, std::string_view text);

 private:
  auto flushRequest(bool wait);

  ipc::Link& link_;
  ipc::RingWriter ring_;
};

}  // namespace bulkhead
