#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdio>
#include <cstdlib>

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

}  // namespace bulkhead::testing

// NOLINTNEXTLINE(bugprone-exception-escape): that is a finding too.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  bulkhead::testing::Input input(data, size);
  bulkhead::testing::fuzz(input);
  return 0;
}
