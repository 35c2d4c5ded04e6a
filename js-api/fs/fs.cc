// The natives that broker.ts declares.
#include <uv.h>

#include <algorithm>
#include <climits>

#include "ipc/files/files.h"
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

void encode(Call call, Bytes data, wire::FileRequest::Builder out) {
  // A path that is cut here is still too long to exist.
  const auto path = [&](Argument which) { return toUtf8(call.GetIsolate(), call[which]).substr(0, PATH_MAX); };
  const auto integer = [&](Argument which) { return static_cast<int64_t>(toNumber(call[which])); };
  out.setOperation(static_cast<wire::FileOperation>(integer(kOperation)));
  out.setFile(integer(kFile));
  out.setPath(ipc::toWire(path(kPath)));
  out.setOther(ipc::toWire(path(kOther)));
  out.setFlags(static_cast<int32_t>(integer(kFlags)));
  out.setMode(integer(kMode));
  out.setPosition(integer(kPosition));
  out.setLength(integer(kLength));
  out.setData(ipc::toWire(data));
  out.setAccessed(toNumber(call[kAccessed]));
  out.setModified(toNumber(call[kModified]));
}

/** A `Reply` of broker.ts. */
Value decode(v8::Isolate* isolate, wire::FileReply::Reader reply) {
  if (reply.hasFailure()) {
    const auto failure = reply.getFailure();
    return toJsArray(isolate,
                     {v8::Integer::New(isolate, failure.getCode()), toJs(isolate, failure.getReason().cStr())});
  }
  const Bytes data = reply.getData();
  const auto buffer = v8::ArrayBuffer::New(isolate, data.size(), v8::BackingStoreInitializationMode::kUninitialized);
  std::ranges::copy(data, static_cast<uint8_t*>(buffer->Data()));
  return toJsArray(
      isolate,
      {v8::Integer::New(isolate, 0), v8::Number::New(isolate, static_cast<double>(reply.getNumber())), buffer,
       v8::Integer::NewFromUnsigned(isolate, reply.getFile()), v8::Boolean::New(isolate, reply.getLendable())});
}

void fileRequest(Call call) {
  Bytes data = call[kData]->IsUndefined() ? Bytes() : contentsOf(call[kData]);
  data = data.first(std::min(data.size(), ipc::kMaxFileChunk));
  const size_t bytes = data.size() + 256;
  const auto fill = [&](wire::FileRequest::Builder out) { encode(call, data, out); };
  if (call[kCallback]->IsUndefined()) {
    return call.GetReturnValue().Set(decode(call.GetIsolate(), filesOf(call).perform(bytes, fill)));
  }
  Io& io = Realm::of(call).io;
  const Io::Ticket ticket = io.begin(call[kCallback]);
  filesOf(call).begin(bytes, fill, [&io, ticket](ipc::Files::Reply reply) {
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

void fileReadLent(Call call) {
  const auto position = static_cast<int64_t>(toNumber(call[2]));
  const ssize_t count = filesOf(call).readLent(toIndex(call[0]), contentsOf(call[1]), position, call[3]->IsTrue());
  call.GetReturnValue().Set(static_cast<double>(count));
}

void fileGiveBack(Call call) { filesOf(call).giveBack(toIndex(call[0])); }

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
    {"fileReadLent", fileReadLent},
    {"fileGiveBack", fileGiveBack},
    {"fileDescribeErrno", describeErrno},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js
