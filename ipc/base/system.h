#pragma once

#include <cerrno>
#include <chrono>
#include <system_error>

namespace bulkhead {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;
using Milliseconds = std::chrono::duration<double, std::milli>;

/** Passes a system call's result on, or throws its errno as a std::system_error. */
template <typename T>
T checked(T result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

}  // namespace bulkhead
