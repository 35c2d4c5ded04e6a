#pragma once

#include <node.h>

// What libnode exports of Node.js and node.h does not declare. The linker checks the names and the argument types.
#pragma GCC visibility push(default)
namespace node {

/** The public forms of this take neither an allocator of ours nor the sizes of the heap. */
v8::Isolate* NewIsolate(  // NOLINT(readability-identifier-naming)
    v8::Isolate::CreateParams* params, uv_loop_s* loop, MultiIsolatePlatform* platform, const SnapshotData* snapshot,
    const IsolateSettings& settings);

// Readings of `uv_hrtime`, which `process.uptime` and `performance.now` count from.
// NOLINTBEGIN(readability-identifier-naming)
namespace per_process {
extern uint64_t node_start_time;
}
namespace performance {
extern uint64_t performance_process_start;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace node
#pragma GCC visibility pop

namespace bulkhead::libnode {

/** node.h shows it as the first member, and private. */
inline const node::SnapshotData* contentsOf(const node::EmbedderSnapshotData& snapshot) {
  return *reinterpret_cast<const node::SnapshotData* const*>(&snapshot);
}

}  // namespace bulkhead::libnode
