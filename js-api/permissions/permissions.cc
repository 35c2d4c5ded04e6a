#include "js-api/permissions/permissions.h"

#include <capnp/any.h>

#include "ipc/context/failure.h"
#include "ipc/context/link.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

/** False if it is more than the supervisor takes. */
bool encode(v8::Isolate* isolate, Value narrowing, wire::Narrowing::Builder out) {
  // Each field is a list, so these are its fields, in the schema's order.
  auto fields = capnp::AnyStruct::Builder(kj::mv(out)).getPointerSection();
  const auto lists = elementsOf(isolate, narrowing);
  size_t bytes = 0;
  for (unsigned kind = 0; kind < fields.size(); kind++) {
    if (lists[kind]->IsUndefined()) continue;
    const auto entries = elementsOf(isolate, lists[kind]);
    if (entries.size() > ipc::kMaxGrants) return false;
    auto list = fields[kind].initAs<capnp::List<capnp::Text>>(entries.size());
    for (unsigned i = 0; i < list.size(); i++) {
      const std::string entry = toUtf8(isolate, entries[i]);
      bytes += entry.size();
      if (bytes > ipc::kMaxGrantBytes) return false;
      list.set(i, ipc::toWire(entry));
    }
  }
  return true;
}

void readEnvironment(Call call) {
  ipc::Link& link = Realm::of(call).surroundings().link();
  const auto answer = link.call(link.supervisor().readEnvironmentRequest(ipc::sizeHint()));
  v8::LocalVector<v8::Value> variables(call.GetIsolate());
  for (const auto variable : answer.getVariables()) variables.push_back(toJs(call.GetIsolate(), variable.cStr()));
  call.GetReturnValue().Set(toJsArray(call.GetIsolate(), variables));
}

constexpr auto kNatives = std::to_array<Native>({{"readEnvironment", readEnvironment}});
const Registration kRegistration(kNatives);

}  // namespace

bool spawnWithPermissions(Realm& realm, SpawnRequest request, Value narrowing) {
  v8::Isolate* isolate = realm.isolate();
  if (!encode(isolate, narrowing, request.initPermissions())) {
    isolate->ThrowException(v8::Exception::RangeError(
        toJs(isolate, "A worker's permissions can have at most 256 entries of each kind, and 65536 bytes in all")));
    return false;
  }
  const auto answer = realm.surroundings().link().call(kj::mv(request));
  if (!answer.hasFailure()) return true;
  if (const auto failure = ipc::Failure::read(answer.getFailure()); failure.isRefusal()) {
    realm.throwDomException("NotAllowedError", failure.reason);
  } else {
    isolate->ThrowException(v8::Exception::TypeError(toJs(isolate, failure.reason)));
  }
  return false;
}

}  // namespace bulkhead::js
