// The values that a sandbox sends to its host.
#include "clients/cpp/clone/tree.h"
#include "ipc/clone/walk.h"
#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {
namespace {

std::optional<Value> decodeIfValid(Bytes clone) {
  try {
    return clone::decode(clone, kMiB);
  } catch (const clone::CloneFault&) {
    return {};
  }
}

}  // namespace

void fuzz(Input& input) {
  const std::string bytes = "\xff\x0f" + input.ConsumeRemainingBytesAsString();
  const std::optional<Value> value = decodeIfValid(asBytes(bytes));
  clone::withPath("", asBytes(bytes));
  if (!value) return;
  const std::vector<uint8_t> written = clone::encode(*value);
  const Value again = clone::decode(written, SIZE_MAX);
  expect(clone::encode(again) == written && again.toString() == value->toString(), "a value changed on its way");
}

}  // namespace bulkhead::testing
