// The natives that broker.ts declares.
#include <uv.h>

#include <algorithm>

#include "ipc/files/files.h"
#include "js-api/libnode/v8_internals.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

ipc::Files& filesOf(Call call) {
  static auto& files = *new ipc::Files(Realm::of(call).surroundings().link());
  return files;
}

/** Where the fields of a request are among a call's arguments. */
enum Argument : uint8_t {
  kCallback,
  kOperation,
  kFile,
  kPath,
  kOther,
  kFlags,
  kMode,
  kPosition,
  kLength,
  kData,
  kAccessed,
  kModified,
};

/** A `Reply` of broker.ts. */
Value decode(v8::Isolate* isolate, const ipc::FileReply& reply) {
  if (reply.failure.code != 0) {
    return toJsArray(isolate, {v8::Integer::New(isolate, reply.failure.code), toJs(isolate, reply.failure.reason)});
  }
  const Value number = v8::Number::New(isolate, static_cast<double>(reply.number));
  if (reply.data.empty() && reply.file == 0) return number;
  const auto buffer =
      v8::ArrayBuffer::New(isolate, reply.data.size(), v8::BackingStoreInitializationMode::kUninitialized);
  std::ranges::copy(reply.data, static_cast<uint8_t*>(buffer->Data()));
  return toJsArray(isolate,
                   {v8::Integer::New(isolate, 0), number, buffer, v8::Integer::NewFromUnsigned(isolate, reply.file),
                    v8::Boolean::New(isolate, reply.lendable == wire::Lendable::FILE)});
}

void fileRequest(Call call) {
  const auto text = [&](Argument which) {
    return call[which]->IsString() ? toUtf8(call.GetIsolate(), call[which]) : "";
  };
  const auto integer = [&](Argument which) { return static_cast<int64_t>(toNumber(call[which])); };
  const std::string path = text(kPath);
  const std::string other = text(kOther);
  // A small array stays on V8's heap, since giving it a buffer costs more than writing it.
  std::array<uint8_t, libnode::kLargestArrayInHeap> small;
  const auto data =
      call[kData]->IsUndefined() ? v8::MemorySpan<uint8_t>() : call[kData].As<v8::Uint8Array>()->GetContents(small);
  const ipc::FileRequest request{.operation = static_cast<wire::FileOperation>(integer(kOperation)),
                                 .file = static_cast<uint32_t>(integer(kFile)),
                                 .path = path,
                                 .other = other,
                                 .flags = static_cast<int>(integer(kFlags)),
                                 .mode = static_cast<mode_t>(integer(kMode)),
                                 .position = integer(kPosition),
                                 .length = integer(kLength),
                                 .data = Bytes(data.data(), data.size()),
                                 .accessed = toNumber(call[kAccessed]),
                                 .modified = toNumber(call[kModified])};
  if (call[kCallback]->IsUndefined()) {
    return call.GetReturnValue().Set(decode(call.GetIsolate(), filesOf(call).perform(request)));
  }
  Io& io = Realm::of(call).io;
  const Io::Ticket ticket = io.begin(call[kCallback]);
  filesOf(call).begin(request, [&io, ticket](ipc::Files::Reply reply) {
    io.finish(ticket, [reply = kj::mv(reply)](v8::Isolate* isolate) { return decode(isolate, reply); });
  });
  call.GetReturnValue().Set(static_cast<double>(std::to_underlying(ticket)));
}

void fileSetHolds(Call call) {
  Realm::of(call).io.setHolds(static_cast<Io::Ticket>(static_cast<uint64_t>(toNumber(call[0]))), call[1]->IsTrue());
}

void fileInPollPhase(Call call) {
  Io& io = Realm::of(call).io;
  io.finish(io.begin(call[0]), [](v8::Isolate* isolate) -> Value { return v8::Undefined(isolate); });
}

void fileReadHere(Call call) {
  const auto position = static_cast<int64_t>(toNumber(call[2]));
  const auto count = filesOf(call).readHere(toIndex(call[0]), contentsOf(call[1]), position, call[3]->IsTrue());
  call.GetReturnValue().Set(count ? static_cast<double>(*count) : -1);
}

void fileNewBuffer(Call call) {
  v8::Local<v8::ArrayBuffer> buffer;
  const auto mode = v8::BackingStoreInitializationMode::kUninitialized;
  if (!v8::ArrayBuffer::MaybeNew(call.GetIsolate(), toIndex(call[0]), mode).ToLocal(&buffer)) return;
  // A script that has patched `Buffer` sees it before it is filled.
  const MutableBytes bytes(static_cast<uint8_t*>(buffer->Data()), buffer->ByteLength());
  ipc::populate(bytes);
  std::ranges::fill(bytes, 0);
  call.GetReturnValue().Set(buffer);
}

void describeErrno(Call call) {
  const int error = static_cast<int>(toIndex(call[0]));
  std::array<char, 64> name{"EDQUOT"};
  std::array<char, 128> text{"disk quota exceeded"};
  // libuv has no name for that one.
  if (error != EDQUOT) {
    uv_err_name_r(-error, name.data(), name.size());
    uv_strerror_r(-error, text.data(), text.size());
  }
  v8::Isolate* isolate = call.GetIsolate();
  call.GetReturnValue().Set(toJsArray(isolate, {toJs(isolate, name.data()), toJs(isolate, text.data())}));
}

constexpr auto kNatives = std::to_array<Native>({
    {"fileRequest", fileRequest},
    {"fileSetHolds", fileSetHolds},
    {"fileInPollPhase", fileInPollPhase},
    {"fileReadHere", fileReadHere},
    {"fileNewBuffer", fileNewBuffer},
    {"fileDescribeErrno", describeErrno},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js
