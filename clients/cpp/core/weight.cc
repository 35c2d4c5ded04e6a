#include "clients/cpp/core/weight.h"

#include "clients/cpp/clone/costs.h"
#include "ipc/clone/reader.h"

namespace bulkhead::core {
namespace {

/** Builds nothing. It charges what the reader leaves to a builder, as one would that fills holes and copies views. */
struct Scale {
  struct Value {};
  struct Open : Value {
    clone::V8Costs::Shape shape;
  };

  static constexpr clone::Costs kCosts = clone::kMostCosts;

  explicit Scale(size_t maxBytes) : budget(maxBytes) {}

  static Value undefined() { return {}; }
  static Value null() { return {}; }
  static Value boolean(bool /*value*/) { return {}; }
  static Value integer(int32_t /*value*/) { return {}; }
  static Value number(double /*value*/) { return {}; }
  static Value bigInt(clone::BigIntParts /*value*/) { return {}; }
  static Value string(clone::Text /*text*/) { return {}; }
  static Value reference(Value /*object*/) { return {}; }
  static Value date(double /*milliseconds*/) { return {}; }
  static Value regExp(auto&&... /*parts*/) { return {}; }
  static Value boxed(Value /*primitive*/) { return {}; }
  static Value buffer(auto&&... /*parts*/) { return {}; }
  static Open object() { return {}; }
  static Value map() { return {}; }
  static Value set() { return {}; }
  static Value error(auto&&... /*parts*/) { return {}; }
  static void property(auto&&... /*parts*/) {}
  static void entry(auto&&... /*parts*/) {}
  static void member(auto&&... /*parts*/) {}
  static void cause(auto&&... /*parts*/) {}
  static Value end(Value /*container*/) { return {}; }

  Value key(Open& object, clone::Text name) {
    budget.charge(v8Costs.ofProperty(object.shape, name));
    return {};
  }
  Open array(uint32_t length) {
    budget.charge(clone::V8Costs::ofArray(length));
    return {};
  }
  void element(Open& array, Value /*value*/) { budget.charge(clone::V8Costs::ofElement(array.shape)); }
  void holes(Open& array, uint32_t count) {
    array.shape.holes = count;
    budget.charge(count * clone::ValueBudget::kSlot);
  }
  Value view(Value /*buffer*/, const clone::BufferView& /*view*/, Bytes covered) {
    budget.charge(covered.size());
    return {};
  }

  clone::ValueBudget budget;
  clone::V8Costs v8Costs;
};

}  // namespace

size_t weigh(Bytes clone, size_t maxBytes) {
  Scale scale(maxBytes);
  try {
    clone::read(clone, scale, scale.budget);
  } catch (const clone::CloneFault&) {  // NOLINT(bugprone-empty-catch): no host builds more of it than was read.
  }
  return scale.budget.spent();
}

}  // namespace bulkhead::core
