#include "clients/cpp/include/bulkhead/value.h"

#include <array>
#include <charconv>
#include <cmath>
#include <ostream>
#include <ranges>
#include <utility>

namespace bulkhead::inline client {
namespace {

/** In the order of `Value::Held`. */
constexpr std::array<std::string_view, 19> kTypeNames{
    "undefined", "null",         "a boolean", "a number",  "a Date",      "a string", "an array",
    "an object", "a Uint8Array", "a BigInt",  "a RegExp",  "binary data", "a Map",    "a Set",
    "an Error",  "a function",   "a stream",  "a Request", "a Response",
};

constexpr uint64_t kMaxSafeInteger = (uint64_t{1} << 53) - 1;
const Value kUndefined;

template <typename... Arguments>
std::string spell(Arguments... arguments) {
  std::array<char, 32> digits{};
  return {digits.begin(), std::to_chars(digits.begin(), digits.end(), arguments...).ptr};
}

std::string inHex(uint64_t number, size_t width) {
  const std::string digits = spell(number, 16);
  return std::string(width - digits.size(), '0') + digits;
}

struct ValuePrinter {
  void operator()(Value::Undefined) { out += "undefined"; }
  void operator()(Value::Null) { out += "null"; }
  void operator()(bool boolean) { out += boolean ? "true" : "false"; }
  void operator()(Value::Date date) { list("Date(", std::array{date.milliseconds}, ")"); }
  void operator()(const Value& value) { value.visit(*this); }
  void operator()(const Value::Array& array) { list("[", array, "]"); }
  void operator()(const Value::Object& object) { list("{", object, "}"); }
  void operator()(const Value::Map& map) { list("Map {", map.entries, "}"); }
  void operator()(const Value::Set& set) { list("Set {", set.items, "}"); }
  void operator()(const Value::Bytes& bytes) { out += "Uint8Array(" + spell(bytes.size()) + " bytes)"; }
  void operator()(const Value::Binary& binary) { out += binary.type + "(" + spell(binary.bytes.size()) + " bytes)"; }
  void operator()(const Value::RegExp& pattern) { out += "/" + pattern.source + "/" + pattern.flags; }
  void operator()(const Value::Error& error) { list(error.name + "(", std::array{error.message}, ")"); }
  void operator()(const Value::Function&) { out += "Function"; }
  void operator()(const Value::Stream&) { out += "Stream"; }
  void operator()(const Value::Request& request) { list("Request(", std::array{request.method, request.url}, ")"); }
  void operator()(const Value::Response& response) { out += "Response(" + spell(response.status) + ")"; }

  void operator()(double number) {
    if (std::isnan(number)) {
      out += "NaN";
    } else if (std::isinf(number)) {
      out += number < 0 ? "-Infinity" : "Infinity";
    } else {
      const bool isPlain = std::abs(number) >= 1e-6 && std::abs(number) < 1e21;
      out += isPlain ? spell(number, std::chars_format::fixed) : spell(number);
    }
  }

  void operator()(const std::string& text) {
    out += '"';
    for (const char c : text) {
      if (c == '"' || c == '\\') out += '\\';
      out += static_cast<uint8_t>(c) < ' ' ? "\\u" + inHex(c, 4) : std::string(1, c);
    }
    out += '"';
  }

  /** A long one is in hexadecimal, since decimal takes quadratic time. */
  void operator()(const Value::BigInt& integer) {
    if (integer.negative) out += '-';
    if (integer.words.size() <= 1) {
      out += spell(integer.words.empty() ? 0 : integer.words[0]);
    } else {
      out += "0x" + spell(integer.words.back(), 16);
      for (const uint64_t word : integer.words | std::views::reverse | std::views::drop(1)) out += inHex(word, 16);
    }
    out += 'n';
  }

  template <typename Key>
  void operator()(const std::pair<Key, Value>& entry) {
    (*this)(entry.first);
    out += ": ";
    (*this)(entry.second);
  }

  void list(std::string_view open, const auto& items, std::string_view close) {
    out += open;
    for (const char* separator = ""; const auto& item : items) {
      out += std::exchange(separator, ", ");
      (*this)(item);
    }
    out += close;
  }

  std::string out;
};

}  // namespace

Value::Value(std::string text) : held_(std::make_shared<const std::string>(std::move(text))) {}
Value::Value(Array array) : held_(std::make_shared<const Array>(std::move(array))) {}
Value::Value(Object object) : held_(std::make_shared<const Object>(std::move(object))) {}
Value::Value(Bytes bytes) : held_(std::make_shared<const Bytes>(std::move(bytes))) {}
Value::Value(RegExp expression) : held_(std::make_shared<const RegExp>(std::move(expression))) {}
Value::Value(Binary binary) : held_(std::make_shared<const Binary>(std::move(binary))) {}
Value::Value(Map map) : held_(std::make_shared<const Map>(std::move(map))) {}
Value::Value(Set set) : held_(std::make_shared<const Set>(std::move(set))) {}
Value::Value(Error error) : held_(std::make_shared<const Error>(std::move(error))) {}
Value::Value(Function function) : held_(std::make_shared<const Function>(std::move(function))) {}
Value::Value(Stream stream) : held_(std::make_shared<const Stream>(std::move(stream))) {}
Value::Value(Request request) : held_(std::make_shared<const Request>(std::move(request))) {}
Value::Value(Response response) : held_(std::make_shared<const Response>(std::move(response))) {}

Value::Value(BigInt integer) {
  while (!integer.words.empty() && integer.words.back() == 0) integer.words.pop_back();
  if (integer.words.empty()) integer.negative = false;
  held_ = std::make_shared<const BigInt>(std::move(integer));
}

Value Value::ofInteger(bool negative, uint64_t magnitude) {
  if (magnitude > kMaxSafeInteger) return BigInt{negative, {magnitude}};
  return negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
}

int64_t Value::asInteger() const {
  if (const auto* big = getIf<BigInt>()) {
    if (big->words.empty()) return 0;
    const uint64_t magnitude = big->words[0];
    if (big->words.size() == 1 && magnitude - static_cast<uint64_t>(big->negative) <= INT64_MAX) {
      return static_cast<int64_t>(big->negative ? -magnitude : magnitude);
    }
  } else if (const double number = asNumber(); number == std::floor(number) && number >= -0x1p63 && number < 0x1p63) {
    return static_cast<int64_t>(number);
  }
  throw std::invalid_argument("the value is not a whole number that fits in 64 bits");
}

const Value& Value::operator[](std::string_view key) const {
  // Of two with one name the later counts, as it would in a script.
  for (const auto& [name, value] : asObject() | std::views::reverse) {
    if (name == key) return value;
  }
  return kUndefined;
}

const Value& Value::operator[](size_t index) const { return index < asArray().size() ? asArray()[index] : kUndefined; }

std::string_view Value::typeName() const { return kTypeNames.at(held_.index()); }

void Value::throwNot(size_t wanted) const {
  static_assert(kTypeNames.size() == std::variant_size_v<Held>);
  throw std::invalid_argument("the value is " + std::string(typeName()) + ", not " +
                              std::string(kTypeNames.at(wanted)));
}

std::string Value::toString() const {
  ValuePrinter printer;
  printer(*this);
  return std::move(printer.out);
}

bool Value::operator==(const Value& other) const {
  return visit([&]<typename T>(const T& held) { return other.is<T>() && held == other.as<T>(); });
}

std::string readBody(const Value& body) {
  if (const auto* bytes = body.getIf<Value::Bytes>()) return {bytes->begin(), bytes->end()};
  const auto* stream = body.getIf<Value::Stream>();
  if (stream == nullptr) return body.isNull() ? "" : body.asString();
  std::string whole;
  while (const std::optional<Value> chunk = stream->next()) whole.append_range(chunk->as<Value::Bytes>());
  return whole;
}

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << value.toString(); }

}  // namespace bulkhead::inline client
