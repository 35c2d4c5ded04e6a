#include "clients/cpp/clone/tree.h"

#include <algorithm>
#include <deque>

#include "clients/cpp/clone/costs.h"
#include "ipc/clone/reader.h"

namespace bulkhead::clone {
namespace {

Text textOf(const std::u16string& units) {
  return {{reinterpret_cast<const uint8_t*>(units.data()), 2 * units.size()}, true};
}

struct TreeWriter {
  void operator()(Value::Undefined) { out.undefined(); }
  void operator()(Value::Null) { out.null(); }
  void operator()(bool boolean) { out.boolean(boolean); }
  void operator()(double number) { out.number(number); }
  void operator()(const std::string& text) { out.utf8(text); }
  void operator()(Value::Date date) { out.date(date.milliseconds); }
  void operator()(const Value::Bytes& bytes) { out.uint8Array(bytes); }
  void operator()(const Value::RegExp& pattern) { out.regExp(textOf(toUtf16(pattern.source)), pattern.flags); }

  void operator()(const Value::BigInt& integer) {
    const auto& [negative, words] = integer;
    out.bigInt({negative, {reinterpret_cast<const uint8_t*>(words.data()), words.size() * sizeof(uint64_t)}});
  }

  void operator()(const Value::Binary& binary) {
    if (binary.type == "ArrayBuffer") return (void)out.buffer(binary.bytes);
    const ViewType* type = findViewType(binary.type);
    if (type == &kNodeBuffer) return (void)out.nodeBuffer(binary.bytes);
    if (type == nullptr || binary.bytes.size() % type->elementBytes != 0) {
      out.refuse("there is no " + binary.type + " of " + std::to_string(binary.bytes.size()) + " bytes");
    }
    out.buffer(binary.bytes);
    out.view({.type = type, .byteLength = binary.bytes.size()});
  }

  void operator()(const Value::Array& array) {
    out.beginArray(array.size());
    for (const Value& element : array) element.visit(*this);
    out.end();
  }

  void operator()(const Value::Object& object) {
    out.beginObject();
    for (const auto& [key, value] : object) {
      out.utf8(key);
      value.visit(*this);
    }
    out.end();
  }

  void operator()(const Value::Map& map) {
    out.beginMap();
    for (const auto& [key, value] : map.entries) {
      key.visit(*this);
      value.visit(*this);
    }
    out.end();
  }

  void operator()(const Value::Set& set) {
    out.beginSet();
    for (const Value& item : set.items) item.visit(*this);
    out.end();
  }

  void operator()(const Value::Error& error) {
    out.beginError(errorTypeOf(error.name), textOf(toUtf16(error.message)), error.cause.has_value());
    if (error.cause) error.cause->visit(*this);
    out.end();
  }

  /** The kinds that cannot be copied. */
  template <typename Link>
  void operator()(const Link& link) {
    if (!standIn) out.refuse("a function or a stream cannot cross here");
    out.utf8(standIn(link));
  }

  CloneWriter& out;
  const StandIn& standIn;
};

/** A `Value` cannot change, so a container is gathered apart and becomes one at its end. */
class TreeBuilder {
  using Tree = bulkhead::Value;

  /** An object that may be referred to again. */
  struct Node {
    /** Empty until its end. */
    std::optional<Tree> tree;
    /** What the budget has been charged for it. */
    size_t cost = 0;
    /** How many containers deep it is, with those that it refers to. */
    size_t height = 0;
  };

 public:
  /** A primitive, or an object. */
  using Value = std::variant<Tree, Node*>;

  static constexpr Costs kCosts = kTreeCosts;

  explicit TreeBuilder(ValueBudget& budget) : budget_(budget) {}

  static Tree treeOf(Value value) {
    auto* const* node = std::get_if<Node*>(&value);
    return node != nullptr ? *(*node)->tree : std::get<Tree>(std::move(value));
  }

  Value undefined() { return Tree(); }
  Value null() { return Tree(nullptr); }
  Value boolean(bool value) { return Tree(value); }
  Value integer(int32_t value) { return number(value); }
  Value number(double value) { return Tree(value); }
  Value string(Text text) { return Tree(toUtf8(text)); }
  Value date(double milliseconds) { return Tree(Tree::Date{milliseconds}); }

  Value key(Value&, Text text) {
    std::string name = toUtf8(text);
    // A short one lies within its std::string.
    if (name.size() > std::string().capacity()) budget_.charge(kCosts.slot);
    return Tree(std::move(name));
  }

  Value bigInt(BigIntParts value) {
    std::vector<uint64_t> words((value.magnitude.size() + 7) / sizeof(uint64_t));
    std::ranges::copy(value.magnitude, reinterpret_cast<uint8_t*>(words.data()));
    return Tree(Tree::BigInt{value.negative, std::move(words)});
  }

  Value reference(const Value& earlier) {
    if (auto* const* node = std::get_if<Node*>(&earlier)) {
      if (!(*node)->tree) throw CloneFault(CloneFault::Kind::kUnsupported, "a bulkhead::Value cannot hold a cycle");
      if (open_.size() + (*node)->height > kMaxDepth) throwTooDeep();
      // A buffer is mostly referred to for another view of it, so it is charged only if it is added.
      if (!isBuffer(**node)) budget_.charge((*node)->cost);
    }
    return earlier;
  }

  Value regExp(Text source, std::string_view flags) {
    return leaf(Tree::RegExp{source.toUtf8(), std::string(flags)}, source.bytes.size());
  }

  Value boxed(Value primitive) {
    const Tree tree = treeOf(std::move(primitive));
    const auto* text = tree.getIf<std::string>();
    const auto* integer = tree.getIf<Tree::BigInt>();
    return leaf(tree, (text != nullptr ? text->size() : 0) + (integer != nullptr ? 8 * integer->words.size() : 0));
  }

  Value buffer(Bytes contents, std::optional<size_t>) {
    return leaf(Tree::Binary{"ArrayBuffer", {contents.begin(), contents.end()}}, contents.size());
  }

  Value view(Value, const BufferView& view, Bytes covered) {
    budget_.charge(covered.size());
    Tree::Bytes bytes(covered.begin(), covered.end());
    if (view.type->name == "Uint8Array" || view.type == &kNodeBuffer) return leaf(std::move(bytes), covered.size());
    return leaf(Tree::Binary{std::string(view.type->name), std::move(bytes)}, covered.size());
  }

  Value object() { return begin(Tree::Object()); }
  Value array(uint32_t) { return begin(Tree::Array()); }
  Value map() { return begin(Tree::Map()); }
  Value set() { return begin(Tree::Set()); }
  Value error(const ErrorType& type, std::optional<Text> message, std::optional<Text> stack) {
    const Text none;
    Value error =
        begin(Tree::Error{std::string(type.name), toUtf8(message.value_or(none)), toUtf8(stack.value_or(none))});
    open_.back().spentBefore -= message.value_or(none).bytes.size() + stack.value_or(none).bytes.size();
    return error;
  }

  void property(Value&, Value key, Value value) {
    if (auto* object = std::get_if<Tree::Object>(&open_.back().contents)) {
      object->emplace_back(std::get<Tree>(key).asString(), child(std::move(value)));
    }
  }

  void holes(Value&, uint32_t count) {
    budget_.charge(count * sizeof(Tree));
    auto& array = innermost<Tree::Array>();
    array.resize(array.size() + count);
  }

  void element(Value&, Value value) { innermost<Tree::Array>().push_back(child(std::move(value))); }
  void member(Value&, Value value) { innermost<Tree::Set>().items.push_back(child(std::move(value))); }
  void cause(Value&, Value value) { innermost<Tree::Error>().cause = child(std::move(value)); }
  void entry(Value&, Value key, Value value) {
    innermost<Tree::Map>().entries.emplace_back(child(std::move(key)), child(std::move(value)));
  }

  Value end(Value& container) {
    auto& [contents, spentBefore, height] = open_.back();
    *std::get<Node*>(container) = {std::visit([](auto& whole) { return finish(whole); }, contents),
                                   budget_.spent() - spentBefore, height};
    open_.pop_back();
    return container;
  }

 private:
  using Contents = std::variant<Tree::Object, Tree::Array, Tree::Map, Tree::Set, Tree::Error>;

  struct Open {
    Contents contents;
    size_t spentBefore;
    size_t height = 1;
  };

  static bool isBuffer(const Node& node) {
    const auto* binary = node.tree->getIf<Tree::Binary>();
    return binary != nullptr && binary->type == "ArrayBuffer";
  }

  /** The reader has charged for its size in the clone. */
  std::string toUtf8(Text text) {
    std::string utf8 = text.toUtf8();
    utf8.shrink_to_fit();
    if (utf8.size() > text.bytes.size()) budget_.charge(utf8.size() - text.bytes.size());
    return utf8;
  }

  /** Gives back the room that it had for growing. */
  template <typename T>
  static Tree finish(T& whole) {
    if constexpr (std::same_as<T, Tree::Map>) {
      whole.entries.shrink_to_fit();
    } else if constexpr (std::same_as<T, Tree::Set>) {
      whole.items.shrink_to_fit();
    } else if constexpr (!std::same_as<T, Tree::Error>) {
      whole.shrink_to_fit();
    }
    return Tree(std::move(whole));
  }

  Value leaf(Tree tree, size_t cost) { return &nodes_.emplace_back(std::move(tree), cost); }

  Value begin(Contents contents) {
    open_.push_back({std::move(contents), budget_.spent()});
    return &nodes_.emplace_back();
  }

  template <typename T>
  T& innermost() {
    return std::get<T>(open_.back().contents);
  }

  Tree child(Value value) {
    if (auto* const* node = std::get_if<Node*>(&value)) {
      open_.back().height = std::max(open_.back().height, (*node)->height + 1);
      if (isBuffer(**node)) budget_.charge((*node)->cost);
    }
    return treeOf(std::move(value));
  }

  ValueBudget& budget_;
  std::deque<Node> nodes_;
  std::vector<Open> open_;
};

}  // namespace

void write(CloneWriter& writer, const Value& value, const StandIn& standIn) {
  value.visit(TreeWriter{writer, standIn});
}

std::vector<uint8_t> encode(const Value& value, size_t maxBytes) {
  CloneWriter writer(maxBytes);
  write(writer, value);
  return {writer.bytes().begin(), writer.bytes().end()};
}

Value decode(Bytes clone, size_t maxBytes) {
  ValueBudget budget(maxBytes);
  TreeBuilder builder(budget);
  return TreeBuilder::treeOf(read(clone, builder, budget));
}

}  // namespace bulkhead::clone
