#pragma once

#include <sys/types.h>

#include "ipc/base/bytes.h"
#include "ipc/context/failure.h"
#include "ipc/files/files.capnp.h"

// The structs of files.capnp, whichever way they travel. They own none of their paths and data.
namespace bulkhead::ipc {

struct FileRequest {
  wire::FileOperation operation{};
  uint32_t file = 0;
  std::string_view path{};
  std::string_view other{};
  int flags = 0;
  mode_t mode = 0;
  int64_t position = -1;
  int64_t length = 0;
  Bytes data{};
  double accessed = 0;
  double modified = 0;

  static FileRequest read(wire::FileRequest::Reader in);
  void write(wire::FileRequest::Builder out) const;
};

struct FileReply {
  /** Its code is zero on success. */
  Failure failure{};
  int64_t number = 0;
  Bytes data{};
  uint32_t file = 0;
  wire::Lendable lendable = wire::Lendable::NO;

  static FileReply read(wire::FileReply::Reader in);
  void write(wire::FileReply::Builder out) const;
};

}  // namespace bulkhead::ipc
