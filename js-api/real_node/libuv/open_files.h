#pragma once

#include <string>

#include "ipc/files/files.h"
#include "js-api/real_node/libuv/seam.h"

// Files as Node.js sees them: by descriptors that only this process knows. Each function blocks, unless it is called on
// a fiber. All throw `Error`.
namespace bulkhead::js::seam::files {

using Operation = wire::FileOperation;

struct Error : std::exception {
  explicit Error(int code, std::string reason = "") : failure{.code = code, .reason = std::move(reason)} {}
  ipc::Failure failure;
};

/** A `FileRequest` of files.capnp, with paths as the script wrote them. */
struct Request {
  Operation operation;
  /** One of ours, or negative to use `path`. */
  int fd = -1;
  std::string path{};
  std::string other{};
  int flags = 0;
  mode_t mode = 0;
  int64_t position = -1;
  int64_t length = 0;
  Bytes data{};
  double accessed = 0;
  double modified = 0;
};

ipc::Files::Reply ask(const Request& request);
/** Returns the supervisor's failure. Throwing it would take longer than the call. */
ipc::Failure attempt(const Request& request);

int open(const std::string& path, int flags, mode_t mode);
/** For a file that came with a reply. */
int adopt(const ipc::FileReply& reply);
void close(int fd);
/** A negative `position` is the file's own. */
size_t read(int fd, MutableBytes into, int64_t position);
size_t write(int fd, Bytes data, int64_t position);
/** Of `fd`, or if that is negative, of `path`. */
uv_stat_t statusOf(int fd, const std::string& path = "", int flags = 0);

bool isOpen(int fd);
bool isOutput(int fd);
bool isInput(int fd);

}  // namespace bulkhead::js::seam::files
