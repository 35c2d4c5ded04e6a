#pragma once

#include <array>

namespace bulkhead {

/** Since glibc 2.34, all that these had is in libc, under the same versions. */
constexpr std::array kEmptyPartsOfLibc{"libdl.so.2", "libpthread.so.0", "librt.so.1"};

/** Uses up the gaps in malloc's heap. A fork would fill them, and come to own each page that has one. */
void plugHeapGaps();

}  // namespace bulkhead
