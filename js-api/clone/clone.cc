#include "js-api/clone/writer.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

void cloneValue(Call call) {
  clone::StructuredWriter writer(Realm::of(call), call[1], call[2]);
  Value copy;
  if (writer.write(call[0]) && writer.readBack().ToLocal(&copy)) call.GetReturnValue().Set(copy);
}

constexpr auto kNatives = std::to_array<Native>({{"clone", cloneValue}});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js
