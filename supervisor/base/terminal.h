#pragma once

#include <string>
#include <string_view>

namespace bulkhead {

/** Escapes all that could act on a terminal, except newlines, tabs and colours. */
std::string escapeForTerminal(std::string_view text);

/** Escapes colours, newlines and tabs too, and what is invisible or turns the direction of the text around. */
std::string escapeName(std::string_view text);

/** Whether it is a terminal whose cursor can be moved. */
bool canRedraw(int fd);

/** Puts `prefix` before each line. */
std::string prefixLines(std::string_view prefix, std::string_view lines);

}  // namespace bulkhead
