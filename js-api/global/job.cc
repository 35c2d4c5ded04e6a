#include "js-api/global/job.h"

#include "ipc/context/protocol.h"
#include "js-api/modules/code.h"
#include "js-api/realm.h"

namespace bulkhead::js {

void startJob(Realm& realm, capnp::Response<wire::Supervisor::ReadyResults> answer) {
  v8::Isolate* isolate = realm.isolate();
  const v8::HandleScope scope(isolate);
  realm.timeOrigin = Clock::now();
  const auto text = [&](capnp::Text::Reader reader) { return toJs(isolate, {reader.begin(), reader.size()}); };
  Value described;
  {
    // The answer holds a copy of the source, which need not last as long as the first task.
    const auto held = kj::mv(answer);
    const auto job = held.getJob();
    const auto script = job.getScript();
    v8::LocalVector<v8::Value> args(isolate);
    for (const auto arg : job.getArgs()) args.push_back(text(arg));
    Value terminal = v8::Undefined(isolate);
    if (job.hasTerminal()) {
      const auto size = job.getTerminal();
      terminal = toJsArray(
          isolate, {v8::Integer::New(isolate, size.getColumnsOut()), v8::Integer::New(isolate, size.getColumnsErr()),
                    v8::Integer::New(isolate, size.getRows())});
    }
    // A `JobFields` of job.ts.
    described = toJsArray(isolate, {job.hasCode() ? toJs(isolate, job.getCode()) : Value(v8::Undefined(isolate)),
                                    text(script.getPath()), text(script.getUrl()), text(script.getName()),
                                    v8::Integer::New(isolate, std::to_underlying(script.getFormat())),
                                    v8::Boolean::New(isolate, job.getRole() == wire::Role::WORKER), text(job.getCwd()),
                                    toJsArray(isolate, args), v8::Integer::New(isolate, job.getCores()),
                                    v8::Boolean::New(isolate, job.getColorOut()),
                                    v8::Boolean::New(isolate, job.getColorErr()), terminal});
  }
  realm.runTask(Hook::kStart, {described});
}

}  // namespace bulkhead::js
