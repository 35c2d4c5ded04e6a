#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdio>
#include <cstdlib>
#include <span>

// Each file here is a libFuzzer program that defines `fuzz`. A crash, a sanitizer's report, a leak or a failed
// `expect` is a finding.
namespace bulkhead::testing {

using Input = FuzzedDataProvider;

void fuzz(Input& input);

inline void expect(bool condition, const char* what) {
  if (condition) return;
  std::fputs(what, stderr);
  std::abort();
}

/** Overwrites up to `most` bytes. Sound input with a little damage gets much further than random bytes do. */
inline void damage(Input& input, std::span<uint8_t> bytes, int most = 4) {
  for (int left = input.ConsumeIntegralInRange(0, most); left > 0 && !bytes.empty(); left--) {
    bytes[input.ConsumeIntegralInRange<size_t>(0, bytes.size() - 1)] = input.ConsumeIntegral<uint8_t>();
  }
}

}  // namespace bulkhead::testing

// NOLINTNEXTLINE(bugprone-exception-escape): that is a finding too.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  bulkhead::testing::Input input(data, size);
  bulkhead::testing::fuzz(input);
  return 0;
}
