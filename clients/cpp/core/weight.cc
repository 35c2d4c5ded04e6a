#include "clients/cpp/core/weight.h"

#include "clients/cpp/clone/reader.h"

namespace bulkhead::core {
namespace {

/** Builds nothing. It charges what the reader leaves to a builder, as one would that fills holes and copies views. */
struct Scale {
  struct Value {};

  static Value undefined() { return {}; }
  static Value null() { return {}; }
  static Value boolean(bool /*value*/) { return {}; }
  static Value integer(int32_t /*value*/) { return {}; }
  static Value number(double /*value*/) { return {}; }
  static Value bigInt(clone::BigInt /*value*/) { return {}; }
  static Value string(clone::Text /*text*/) { return {}; }
  static Value reference(Value /*object*/) { return {}; }
  static Value date(double /*milliseconds*/) { return {}; }
  static Value regExp(auto&&... /*parts*/) { return {}; }
  static Value boxed(Value /*primitive*/) { return {}; }
  static Value buffer(auto&&... /*parts*/) { return {}; }
  static Value object() { return {}; }
  static Value key(clone::Text /*name*/) { return {}; }
  static Value array(uint32_t /*length*/) { return {}; }
  static Value map() { return {}; }
  static Value set() { return {}; }
  static Value error(auto&&... /*parts*/) { return {}; }
  static void property(auto&&... /*parts*/) {}
  static void element(auto&&... /*parts*/) {}
  static void entry(auto&&... /*parts*/) {}
  static void member(auto&&... /*parts*/) {}
  static void cause(auto&&... /*parts*/) {}
  static void end(Value /*container*/) {}

  void holes(Value /*array*/, uint32_t count) { budget.charge(count * clone::Budget::kSlot); }
  Value view(Value /*buffer*/, const clone::View& /*view*/, Bytes covered) {
    budget.charge(covered.size());
    return {};
  }

  clone::Budget budget;
};

}  // namespace

size_t weigh(Bytes clone, size_t maxBytes) {
  Scale scale{clone::Budget(maxBytes)};
  try {
    clone::read(clone, scale, scale.budget);
  } catch (const CloneError&) {  // NOLINT(bugprone-empty-catch): no host builds more of it than was read.
  }
  return scale.budget.spent();
}

}  // namespace bulkhead::core
