#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)
namespace bulkhead::inline client {

/** A value cannot cross between a host and a sandbox. */
class CloneError : public std::runtime_error {
 public:
  enum class Kind : uint8_t {
    /** It is too large or too deep. */
    kLimit,
    /** The other side has no way to hold it. */
    kUnsupported,
    /** No engine wrote these bytes. */
    kMalformed,
  };

  CloneError(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/**
 * A JavaScript value. It never changes, so copies are cheap and threads may share it.
 *
 *     const Value order = Value::Object{{"id", 7}, {"tags", Value::Array{"new", "paid"}}};
 *     order["tags"][0].asString();
 *
 * It is a tree, of bounded size and depth if it came from a sandbox, so it is safe to walk by recursion. A cycle is a
 * CloneError. An array's holes arrive as undefined and its named properties not at all, and a boxed primitive arrives
 * as the primitive. Strings are UTF-8, in which a lone surrogate takes three bytes as in WTF-8.
 */
class Value {
 public:
  struct Undefined {
    bool operator==(const Undefined&) const = default;
  };
  using Null = std::nullptr_t;
  using Array = std::vector<Value>;
  /** In the order of its keys. */
  using Object = std::vector<std::pair<std::string, Value>>;
  /** A Uint8Array. */
  using Bytes = std::vector<uint8_t>;

  struct BigInt {
    bool negative = false;
    /** The magnitude, from its lowest 64 bits up, with no zero at the end. */
    std::vector<uint64_t> words;
    bool operator==(const BigInt&) const = default;
  };
  struct Date {
    /** Since 1970, in UTC. */
    double milliseconds = 0;
    bool operator==(const Date&) const = default;
  };
  struct RegExp {
    std::string source;
    std::string flags;
    bool operator==(const RegExp&) const = default;
  };
  /** An ArrayBuffer, or the part of one that a view other than a Uint8Array covers. */
  struct Binary {
    /** The class: "ArrayBuffer", "DataView", "Float64Array" and so on. */
    std::string type;
    Bytes bytes;
    bool operator==(const Binary&) const = default;
  };
  struct Map;
  struct Set;
  struct Error;
  struct Function;
  struct Stream;
  struct Request;
  struct Response;

  Value() = default;
  Value(Undefined) {}
  Value(Null) : held_(nullptr) {}
  template <std::same_as<bool> Boolean>
  Value(Boolean boolean) : held_(boolean) {}
  Value(double number) : held_(number) {}
  /** A number, or a BigInt if it is beyond what a number holds exactly. */
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Value(Integer integer)
      : Value(integer < 0 ? ofInteger(true, -static_cast<uint64_t>(integer))
                          : ofInteger(false, static_cast<uint64_t>(integer))) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(std::string text);
  Value(Array array);
  Value(Object object);
  Value(Bytes bytes);
  Value(BigInt integer);
  Value(Date date) : held_(date) {}
  Value(RegExp expression);
  Value(Binary binary);
  Value(Map map);
  Value(Set set);
  Value(Error error);
  Value(Function function);
  Value(Stream stream);
  Value(Request request);
  Value(Response response);

  /** Null unless it holds a T: bool, double, std::string, or one of the types above. */
  template <typename T>
  const T* getIf() const {
    if constexpr (kIsInline<T>) {
      return std::get_if<T>(&held_);
    } else {
      const auto* shared = std::get_if<Shared<T>>(&held_);
      return shared == nullptr ? nullptr : shared->get();
    }
  }

  template <typename T>
  bool is() const {
    return getIf<T>() != nullptr;
  }

  /** Throws std::invalid_argument, which names both types, unless it holds a T. So do the rest that need a type. */
  template <typename T>
  const T& as() const {
    if (const T* held = getIf<T>()) return *held;
    throwNot(Held(std::in_place_type<std::conditional_t<kIsInline<T>, T, Shared<T>>>).index());
  }

  bool isUndefined() const { return is<Undefined>(); }
  bool isNull() const { return is<Null>(); }
  bool asBool() const { return as<bool>(); }
  double asNumber() const { return as<double>(); }
  /** Of a whole number or a BigInt that fits. */
  int64_t asInteger() const;
  const std::string& asString() const { return as<std::string>(); }
  const Array& asArray() const { return as<Array>(); }
  const Object& asObject() const { return as<Object>(); }

  /** An object's property, found by a linear search, or undefined. */
  const Value& operator[](std::string_view key) const;
  /** An array's element, or undefined. */
  const Value& operator[](size_t index) const;

  /** Calls `visitor` with what it holds. */
  template <typename Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(
        [&]<typename T>(const T& held) -> decltype(auto) {
          if constexpr (kIsInline<T>) {
            return visitor(held);
          } else {
            return visitor(*held);
          }
        },
        held_);
  }

  /** Such as "a string", for a message. */
  std::string_view typeName() const;
  /** Much as it would be written in JavaScript. */
  std::string toString() const;

  /** Compares contents, in order. */
  bool operator==(const Value& other) const;

 private:
  template <typename T>
  using Shared = std::shared_ptr<const T>;
  template <typename T>
  static constexpr bool kIsInline = std::same_as<T, Undefined> || std::same_as<T, Date> || std::is_scalar_v<T>;
  using Held = std::variant<Undefined, Null, bool, double, Date, Shared<std::string>, Shared<Array>, Shared<Object>,
                            Shared<Bytes>, Shared<BigInt>, Shared<RegExp>, Shared<Binary>, Shared<Map>, Shared<Set>,
                            Shared<Error>, Shared<Function>, Shared<Stream>, Shared<Request>, Shared<Response>>;

  static Value ofInteger(bool negative, uint64_t magnitude);
  [[noreturn]] void throwNot(size_t wanted) const;

  Held held_;
};

struct Value::Map {
  std::vector<std::pair<Value, Value>> entries;
  bool operator==(const Map&) const = default;
};

struct Value::Set {
  std::vector<Value> items;
  bool operator==(const Set&) const = default;
};

struct Value::Error {
  /** Any but the seven standard names crosses as "Error". */
  std::string name = "Error";
  std::string message{};
  std::string stack{};
  std::optional<Value> cause{};
  bool operator==(const Error&) const = default;
};

// The next two stay where they were made, and each use crosses to there. The script's block, and throw a SandboxError.
// The host's run as its host functions do. Each is equal only to itself.

struct Value::Function {
  std::function<Value(const Array& arguments)> call;
  bool operator==(const Function& other) const { return this == &other; }
};

/** The host's arrives as a ReadableStream. Any async iterable of the script's arrives as this. */
struct Value::Stream {
  /** Gives nothing at the end. */
  std::function<std::optional<Value>()> next;
  /** For one that is not read to its end. */
  std::function<void()> cancel{};
  bool operator==(const Stream& other) const { return this == &other; }
};

// A body is null, a string, `Bytes`, or a `Stream` of `Bytes`.

struct Value::Request {
  std::string method = "GET";
  std::string url{};
  std::vector<std::pair<std::string, std::string>> headers{};
  Value body = nullptr;
  bool operator==(const Request&) const = default;
};

struct Value::Response {
  int status = 200;
  std::string statusText{};
  std::vector<std::pair<std::string, std::string>> headers{};
  Value body = nullptr;
  bool operator==(const Response&) const = default;
};

/** All the bytes of a body, in whichever form it has. */
std::string readBody(const Value& body);

std::ostream& operator<<(std::ostream& out, const Value& value);

}  // namespace bulkhead::inline client
#pragma GCC visibility pop
