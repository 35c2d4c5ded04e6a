#pragma once

#include <v8-isolate.h>

#include <array>
#include <string_view>

// What we know of V8 and its headers do not promise. check/check.cc tries what can be tried of it.
namespace bulkhead::libnode {

/** A snapshot and its user must agree on these. */
constexpr std::array kV8Flags{
    // A process with threads cannot be forked.
    "--single-threaded",
    // So the script waits while a function is optimised, which pays off far later than on V8's usual second thread.
    // V8 multiplies these by up to 61,440 in an `int`.
    "--invocation-count-for-maglev=1000",
    "--invocation-count-for-turbofan=30000",
    // The runtime's bytecode is shared with the zygote. A context that compiled it again would own a copy.
    "--no-flush-bytecode",
    // Likewise, collecting an idle context's heap would only make it own the pages that it shares.
    "--no-memory-reducer-for-small-heaps",
    // A regular expression would be interpreted at its first use, in code where a request signal cannot interrupt it.
    "--no-regexp-tier-up",
    // Where the first full collection comes. Given as a resource constraint, V8 collected well before it.
    "--initial-old-space-size=128",
    // Compacting takes new pages before it frees old ones, when memory is shortest. It is repeated if need be.
    "--compaction-max-evacuated-bytes-mb-for-reduce-memory=4",
    // Heap sizes are fixed before the fork. A flag is the only way to hold the young generation back later.
    "--no-freeze-flags-after-init",
};

/**
 * Parts of the paths of libraries in which a script can spend all its time. V8 never calls them with its lock held,
 * nor does malloc.
 */
constexpr std::array<std::string_view, 5> kLockFreeLibraries{"/libicu", "/libm.", "/libcrypto", "/libz.", "/libbrotli"};

/** A typed array of up to this size has no buffer, and lies in the heap. */
constexpr size_t kLargestArrayInHeap = 64;

/** The young generation's number among the spaces of the heap. */
constexpr size_t kYoungSpace = 1;

/**
 * Whether collections may double the young generation. Allow it again before any script runs: compiled code is accepted
 * only under the flags that it was made with.
 */
void allowYoungGrowth(bool isAllowed);

/**
 * Whether a function that is first called from now on gets its feedback and baseline code after more calls than usual.
 * As with `allowYoungGrowth`, undo it before any script runs.
 */
void delayWarmingUp(bool isDelayed);

/** How much of the heap is in objects that are too large to share a page. */
size_t bytesOfLargeObjects(v8::Isolate* isolate);

/** Whether the array has never had a hole, so that V8 clones it without a list of its keys. */
bool isDense(v8::Local<v8::Context> context, v8::Local<v8::Array> array);

/** Whether V8 is reporting a use of `Intl`, or of a method that makes such an object for itself. */
bool isIntl(v8::Isolate::UseCounterFeature feature);

}  // namespace bulkhead::libnode
