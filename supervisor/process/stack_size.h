#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace bulkhead {

/** How much stack a script gets under that limit. Without one, it is as much as can be had. */
size_t stackBytesFor(std::optional<int64_t> limit);

/** Empty if a script can have a stack of that size. Otherwise what it can have, such as "a size from 256K to 1G". */
std::string expectedOfStack(std::optional<int64_t> limit);

}  // namespace bulkhead
