#pragma once

#include <system_error>
#include <thread>

namespace bulkhead {

/** As std::thread, whose own error names no cause. */
std::thread startThread(auto work) try { return std::thread(std::move(work)); } catch (const std::system_error& error) {
  throw std::system_error(error.code(), "the limit on processes or memory leaves no room for a thread");
}

}  // namespace bulkhead
