#include "js-api/io/io.h"

#include <algorithm>

#include "js-api/embedding/call_scope.h"
#include "js-api/realm.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js {

Io::Ticket Io::begin(Value callback, bool holds) {
  const Ticket ticket{++lastTicket_};
  Operation& operation = operations_.try_emplace(ticket, *this).first->second;
  operation.callback.Reset(realm_.isolate(), callback.As<v8::Function>());
  operation.hold.set(holds);
  operation.call = CallScope::current(realm_.isolate());
  // Node.js tells the recorder of its own requests.
  if (realm_.recorder != nullptr && realm_.node == nullptr) operation.wait = realm_.recorder->queueIo(ipc::Phase::kIo);
  return ticket;
}

void Io::setHolds(Ticket ticket, bool holds) {
  if (const auto found = operations_.find(ticket); found != operations_.end()) found->second.hold.set(holds);
}

void Io::finish(Ticket ticket, MakeResult makeResult) {
  post(Phase::kPoll, [this, ticket, makeResult = std::move(makeResult)] mutable {
    const auto operation = operations_.extract(ticket);
    if (realm_.recorder != nullptr) realm_.recorder->run(operation.mapped().wait);
    const CallScope scope(realm_.isolate(), operation.mapped().call);
    const Value result = makeResult(realm_.isolate());
    if (!operation.mapped().callback.IsEmpty()) call(operation.mapped().callback, {result});
  });
}

bool Io::hasUnfinished(uint32_t call) const {
  return std::ranges::any_of(operations_,
                             [call](const auto& it) { return it.second.call == call || it.second.call == 0; });
}

void Io::call(const v8::Global<v8::Function>& callback, std::initializer_list<Value> arguments) const {
  v8::Isolate* isolate = realm_.isolate();
  std::ignore = callback.Get(isolate)->Call(isolate, realm_.context(), v8::Undefined(isolate),
                                            static_cast<int>(arguments.size()), const_cast<Value*>(arguments.begin()));
}

void Io::runAll(Phase phase, std::vector<Task> tasks) {
  for (Task& task : tasks) {
    const v8::HandleScope scope(realm_.isolate());
    realm_.beginTask(phase == Phase::kPoll ? ipc::Phase::kIo : ipc::Phase::kClose);
    std::exchange(task, nullptr)();
    realm_.endTask();
  }
}

}  // namespace bulkhead::js
