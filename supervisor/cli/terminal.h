#pragma once

#include <string>
#include <string_view>

namespace bulkhead {

/** Escapes all that could act on a terminal, except newlines, tabs and colours. */
std::string escapeForTerminal(std::string_view text);

/** Puts `prefix` before each line. */
std::string prefixLines(std::string_view prefix, std::string_view lines);

}  // namespace bulkhead
