#pragma once

#include <string>

#include "ipc/base/system.h"

// Figures for people to glance at: one word each, of at most six characters.
namespace bulkhead {

/** "0.3ms", "12ms", "4.2s", "3m05s", "2h30m", "12d". */
std::string shortDuration(Duration duration);

/** "612K", "12.4M", "1G". */
std::string shortSize(int64_t bytes);

/** "1 tab", "2 tabs". */
std::string countOf(size_t count, std::string_view noun);

}  // namespace bulkhead
