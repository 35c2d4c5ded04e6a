#include "js-api/modules/code.h"

#include <unicode/unistr.h>

#include "ipc/context/link.h"
#include "js-api/encoding/encoding.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** UTF-8, unless a byte order mark says UTF-16: https://encoding.spec.whatwg.org/#decode */
Value decodeSource(v8::Isolate* isolate, std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    const icu::UnicodeString text(std::to_address(bytes.begin()), static_cast<int32_t>(bytes.size()), "UTF-16");
    return v8::String::NewFromTwoByte(isolate, reinterpret_cast<const uint16_t*>(text.getBuffer()),
                                      v8::NewStringType::kNormal, text.length())
        .ToLocalChecked();
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  // That takes working memory of up to twice its size.
  auto text = bytes.size() <= 4 * kMiB ? decodeWellFormedUtf8(isolate, bytes) : v8::MaybeLocal<v8::String>();
  return text.IsEmpty() ? toJs(isolate, bytes) : text.ToLocalChecked();
}

}  // namespace

Bytes sourceOf(v8::Isolate* isolate, wire::Code::File::Reader file, std::string& joined) {
  if (file.getBytesLeft() == 0) return file.getSource();
  ipc::Link& link = Realm::of(isolate).surroundings().link();
  const size_t size = file.getSource().size() + file.getBytesLeft();
  joined.reserve(size);
  joined = asText(file.getSource());
  while (joined.size() < size) {
    const auto answer = link.call(link.supervisor().readMoreCodeRequest(ipc::sizeHint()));
    joined += asText(answer.getPiece());
  }
  return asBytes(joined);
}

Value toJs(v8::Isolate* isolate, wire::Code::Reader code) {
  if (code.isFailure()) {
    const auto failure = code.getFailure();
    return toJsArray(isolate, {v8::False(isolate), v8::Integer::New(isolate, std::to_underlying(failure.getKind())),
                               toJs(isolate, ipc::toString(failure.getMessage()))});
  }
  const auto file = code.getFile();
  std::string joined;
  return toJsArray(isolate, {v8::True(isolate), toJs(isolate, ipc::toString(file.getPath())),
                             decodeSource(isolate, asText(sourceOf(isolate, file, joined))),
                             v8::Integer::New(isolate, std::to_underlying(file.getPackageFormat()))});
}

void readCode(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  ipc::Link& link = Realm::of(call).surroundings().link();
  std::vector<std::string> paths;
  // A path that is cut here was too long to exist.
  for (const Value path : elementsOf(isolate, call[0]))
    paths.push_back(toUtf8(isolate, path).substr(0, ipc::kMaxNameBytes));

  v8::LocalVector<v8::Value> files(isolate);
  while (files.size() < paths.size()) {
    auto request = link.supervisor().readCodeRequest(ipc::sizeHint(512));
    auto asked = request.initPaths(std::min(paths.size() - files.size(), ipc::kMaxPathsInRead));
    for (unsigned i = 0; i < asked.size(); i++) asked.set(i, ipc::toWire(paths[files.size() + i]));
    const auto answer = link.call(kj::mv(request));
    for (const auto code : answer.getFiles()) files.push_back(toJs(isolate, code));
  }
  call.GetReturnValue().Set(toJsArray(isolate, files));
}

}  // namespace bulkhead::js
