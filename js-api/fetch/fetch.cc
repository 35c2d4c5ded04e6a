#include <cstring>

#include "ipc/context/link.h"
#include "js-api/io/buffers.h"
#include "js-api/modules/code.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** As `readCode`, but for one file, and without decoding it. */
void readCodeBytes(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  ipc::Link& link = Realm::of(call).surroundings().link();
  auto request = link.supervisor().readCodeRequest(ipc::sizeHint(512));
  request.initPaths(1).set(0, ipc::toWire(toUtf8(isolate, call[0]).substr(0, ipc::kMaxNameBytes)));
  const auto answer = link.call(kj::mv(request));
  const auto code = answer.getFiles()[0];
  if (code.isFailure()) return call.GetReturnValue().Set(toJs(isolate, code));
  std::string joined;
  call.GetReturnValue().Set(copyToJs(isolate, sourceOf(isolate, code.getFile(), joined)));
}

void findBytes(Call call) {
  const Bytes haystack = contentsOf(call[0]);
  const Bytes needle = contentsOf(call[1]);
  const Bytes rest = haystack.subspan(std::min(static_cast<size_t>(toNumber(call[2])), haystack.size()));
  const auto* found = static_cast<const uint8_t*>(memmem(rest.data(), rest.size(), needle.data(), needle.size()));
  call.GetReturnValue().Set(found == nullptr ? -1 : static_cast<double>(found - haystack.data()));
}

constexpr auto kNatives = std::to_array<Native>({
    {"readCodeBytes", readCodeBytes},
    {"findBytes", findBytes},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js
