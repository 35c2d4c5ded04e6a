#pragma once

#include <vector>

namespace bulkhead {

class Context;

/** Among contexts that are all idle, ends the tabs of those that wait for each other's locks. False if none do. */
bool endDeadlock(const std::vector<Context*>& idle);

}  // namespace bulkhead
