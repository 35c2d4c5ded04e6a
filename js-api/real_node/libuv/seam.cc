#include "js-api/real_node/libuv/seam.h"

#include <fmt/format.h>
#include <netdb.h>

#include "js-api/natives.h"

namespace bulkhead::js::seam {
namespace {

/** Of the latest failure that was ours to explain. */
struct {
  int status = 0;
  std::string reason;
} latest;

int statusOfLookup(int code) {
  switch (code) {
    case EAI_NONAME:
      return UV_EAI_NONAME;
    case EAI_NODATA:
      return UV_EAI_NODATA;
    case EAI_AGAIN:
      return UV_EAI_AGAIN;
    default:
      return UV_EAI_FAIL;
  }
}

/** For the errors that Node.js makes in JavaScript, without `uv_strerror`. */
void reasonFor(Call call) {
  if (call[0]->IsInt32() && call[0].As<v8::Int32>()->Value() == latest.status && !latest.reason.empty()) {
    call.GetReturnValue().Set(toJs(call.GetIsolate(), latest.reason));
  }
}

constexpr auto kNatives = std::to_array<Native>({{"reasonFor", reasonFor}});
const Registration kRegistration(kNatives);

}  // namespace

Job job;

int toStatus(const ipc::Failure& failure) {
  latest = {.status = failure.code < 0 ? statusOfLookup(failure.code) : -failure.code, .reason = failure.reason};
  return latest.status;
}

void forgetReason() { latest.status = 0; }

ipc::Failure latestFailure() { return {.code = -latest.status, .reason = latest.reason}; }

void Pending::finish(Io::Task task) const {
  job.realm->io.finish(ticket_, [task = std::move(task)](v8::Isolate* /*isolate*/) mutable {
    task();
    return Value();
  });
}

// libuv has no name for EDQUOT.

BULKHEAD_REPLACES const char* uv_err_name(int err) {
  return err == -EDQUOT ? "EDQUOT" : BULKHEAD_ORIGINAL(uv_err_name)(err);
}

BULKHEAD_REPLACES const char* uv_strerror(int err) {
  const char* plain = err == -EDQUOT ? "disk quota exceeded" : BULKHEAD_ORIGINAL(uv_strerror)(err);
  if (err != latest.status || latest.reason.empty()) return plain;
  static std::string explained;
  explained = fmt::format("{} ({})", plain, latest.reason);
  return explained.c_str();
}

}  // namespace bulkhead::js::seam
