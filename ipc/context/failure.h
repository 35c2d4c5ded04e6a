#pragma once

#include <cerrno>
#include <expected>
#include <string>

namespace bulkhead::ipc {

/** Why a file or socket could not be had. */
struct Failure {
  /** An errno, or a negative EAI_ code from a name lookup. */
  int code = 0;
  /** Set if the cause is a grant or limit of ours: what was refused, and which option changes that. */
  std::string reason{};

  bool isRefusal() const { return code == EACCES && !reason.empty(); }

  /** From and to the `Failure` of supervisor.capnp. */
  static Failure read(auto wire) { return {.code = wire.getCode(), .reason = wire.getReason().cStr()}; }
  void write(auto wire) const {
    wire.setCode(code);
    if (!reason.empty()) wire.setReason(reason.c_str());
  }
};

template <typename T = void>
using Result = std::expected<T, Failure>;

inline std::unexpected<Failure> fail(int code, std::string reason = "") {
  return std::unexpected(Failure{.code = code, .reason = std::move(reason)});
}

}  // namespace bulkhead::ipc
