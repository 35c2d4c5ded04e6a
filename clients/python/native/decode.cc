#include <cmath>
#include <ctime>
#include <unordered_set>

#include "clients/cpp/clone/costs.h"
#include "clients/python/native/values.h"
#include "ipc/clone/reader.h"

namespace bulkhead::python {
namespace {

using clone::Text;
using clone::ValueBudget;

[[noreturn]] void refuse(const std::string& why) {
  throw clone::CloneFault(clone::CloneFault::Kind::kUnsupported, why);
}

void check(int status) {
  if (status < 0) nb::raise_python_error();
}

/** A value has no garbage, and collections while it is made would take most of the time. */
class PausedCollector {
 public:
  PausedCollector() = default;
  PausedCollector(const PausedCollector&) = delete;
  ~PausedCollector() {
    if (wasEnabled_) PyGC_Enable();
  }

 private:
  bool wasEnabled_ = PyGC_Disable() != 0;
};

/**
 * Python salts only the hashes of strings, so a script can choose numbers that all collide, and a dict of those takes
 * quadratic time. This refuses a value that has taken many times longer than an honest one of its size.
 */
class CollisionWatch {
 public:
  explicit CollisionWatch(size_t cloneBytes) : allowed_(0.5 + (static_cast<double>(cloneBytes) * 250e-9)) {}

  /** Before hashing a value, which for a huge int is slow by itself. */
  void check() {
    // This clock costs no system call, and moves every few milliseconds.
    const double tick = secondsOf(CLOCK_MONOTONIC_COARSE);
    const double last = std::exchange(tick_, tick);
    if (last == 0 || last == tick) return;
    const double now = secondsOf(CLOCK_THREAD_CPUTIME_ID);
    if (!deadline_) deadline_ = now + allowed_;
    if (now > *deadline_) refuse("the keys of a Map or Set take Python too long to hash");
  }

 private:
  static double secondsOf(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_nsec) * 1e-9);
  }

  double allowed_;
  double tick_ = 0;
  std::optional<double> deadline_;
};

/** A clone::HostBuilder. */
class PythonBuilder {
 public:
  using Value = nb::object;
  static constexpr clone::Costs kCosts = [] {
    clone::Costs costs = clone::kPythonCosts;
    // Before 3.11 a dict also kept the hash of each key that is a string.
    if (PY_VERSION_HEX < 0x030B0000) {
      costs.table += 48;
      costs.property += 12;
    }
    return costs;
  }();

  /** One that `isLenient` leaves out the nearest property around what Python cannot hold. */
  PythonBuilder(ValueBudget& budget, size_t cloneBytes, bool isLenient)
      : budget_(budget), collisions_(cloneBytes), isLenient_(isLenient) {}

  bool isSpoiled(nb::handle value) const { return !spoiled_.empty() && spoiled_.contains(value.ptr()); }

  Value undefined() { return nb::none(); }
  Value null() { return nb::none(); }
  Value boolean(bool value) { return nb::bool_(value); }
  Value integer(int32_t value) { return own(PyLong_FromLong(value)); }

  Value number(double value) {
    const bool isInt = std::abs(value) < 0x1p53 && std::trunc(value) == value && (value != 0 || !std::signbit(value));
    return own(isInt ? PyLong_FromLongLong(static_cast<int64_t>(value)) : PyFloat_FromDouble(value));
  }

  Value bigInt(clone::BigIntParts value) {
    Value magnitude = nb::handle(reinterpret_cast<PyObject*>(&PyLong_Type))
                          .attr("from_bytes")(toBytes(asText(value.magnitude)), "little");
    return value.negative ? -magnitude : magnitude;
  }

  Value string(Text text) {
    const std::string_view bytes = asText(text.bytes);
    if (!text.isTwoByte)
      return own(PyUnicode_DecodeLatin1(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), nullptr));
    // One character beyond U+FFFF makes all of them take four bytes.
    budget_.charge(kWideString + (hasSurrogate(text) ? bytes.size() : 0));
    int littleEndian = -1;
    return own(
        PyUnicode_DecodeUTF16(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "surrogatepass", &littleEndian));
  }

  Value reference(const Value& object) { return object; }
  Value boxed(Value primitive) { return primitive; }
  Value regExp(Text source, std::string_view flags) { return invoke(package().RegExp, string(source), toStr(flags)); }

  Value date(double milliseconds) {
    if (std::isnan(milliseconds)) return nb::none();
    Value date = invoke(package().makeDate, milliseconds);
    if (!date.is_none()) return date;
    Value standIn = object();
    spoil(standIn, "a Date is outside the years 1 to 9999, which are all that a datetime can hold");
    return standIn;
  }

  Value buffer(Bytes contents, std::optional<size_t>) { return toBytes(asText(contents)); }

  Value view(Value buffer, const clone::BufferView& view, Bytes covered) {
    const bool isBytes = view.type->elementBytes == 1 && view.type->name != "Int8Array";
    if (isBytes && covered.size() == nb::len(buffer)) return buffer;
    // Any number of views may cover one buffer, and each is a copy here. A Float16Array grows to twice its size.
    budget_.charge(2 * covered.size());
    if (isBytes) return toBytes(asText(covered));
    return invoke(package().makeTypedArray, toStr(view.type->name), buffer, view.byteOffset, view.byteLength);
  }

  Value object() { return own(PyDict_New()); }

  /** Records repeat their keys, and one str for each saves its memory and its hashing. */
  Value key(Value&, Text name) {
    const std::string_view bytes = asText(name.bytes);
    if (name.isTwoByte || bytes.empty() || bytes.size() > kLongestKey) return newKey(name);
    Key& slot = keys_[((bytes.size() * 7) + (name.bytes.front() * 3) + name.bytes.back()) % keys_.size()];
    if (std::string_view(slot.bytes.data(), slot.size) != bytes) {
      slot.size = bytes.copy(slot.bytes.data(), bytes.size());
      slot.value = newKey(name);
    }
    return slot.value;
  }

  /** A list has no room for an array's named properties, such as the `index` of a match. */
  void property(Value& object, Value key, Value value) const {
    if (PyDict_CheckExact(object.ptr()) && !isSpoiled(value))
      check(PyDict_SetItem(object.ptr(), key.ptr(), value.ptr()));
  }

  Value array(uint32_t) { return own(PyList_New(0)); }
  void element(Value& list, Value value) {
    passOnSpoiling(value, list);
    check(PyList_Append(list.ptr(), value.ptr()));
  }

  void holes(Value& list, uint32_t count) {
    if (isLenient_ && count > kMostLenientHoles) return spoil(list, "");
    budget_.charge(count * ValueBudget::kSlot);
    for (uint32_t i = 0; i < count; i++) check(PyList_Append(list.ptr(), Py_None));
  }

  Value map() { return own(PyDict_New()); }

  void entry(Value& dict, Value key, Value value) {
    const Py_ssize_t size = PyDict_Size(dict.ptr());
    passOnSpoiling(value, dict);
    key = hashable(dict, std::move(key));
    if (isSpoiled(dict)) return;
    check(PyDict_SetItem(dict.ptr(), key.ptr(), value.ptr()));
    if (PyDict_Size(dict.ptr()) == size) spoil(dict, "a Map has keys that are equal in Python, such as 1 and true");
  }

  Value set() { return own(PySet_New(nullptr)); }

  void member(Value& set, Value value) {
    const Py_ssize_t size = PySet_Size(set.ptr());
    value = hashable(set, std::move(value));
    if (isSpoiled(set)) return;
    check(PySet_Add(set.ptr(), value.ptr()));
    if (PySet_Size(set.ptr()) == size) spoil(set, "a Set has members that are equal in Python, such as 1 and true");
  }

  Value error(const clone::ErrorType& type, std::optional<Text> message, std::optional<Text> stack) {
    return invoke(package().makeError, string(message.value_or(Text{})), toStr(type.name),
                  string(stack.value_or(Text{})));
  }

  void cause(Value& error, Value cause) const {
    if (!isSpoiled(cause)) error.attr("cause") = cause;
  }
  Value end(Value& container) { return std::move(container); }

 private:
  static constexpr size_t kLongestKey = 23;
  /** More could use up the budget, and with that lose all the other fields. */
  static constexpr uint32_t kMostLenientHoles = 1024;
  /** What the header of a str has more if it is not ASCII. */
  static constexpr size_t kWideString = 24;

  struct Key {
    Value value;
    uint8_t size = 0;
    std::array<char, kLongestKey> bytes;
  };

  static bool hasSurrogate(Text text) {
    for (size_t i = 0; i < text.length(); i++) {
      if ((text[i] & 0xf800) == 0xd800) return true;
    }
    return false;
  }

  void spoil(nb::handle value, const std::string& why) {
    if (!isLenient_) refuse(why);
    spoiled_.insert(value.ptr());
  }

  void passOnSpoiling(nb::handle part, nb::handle whole) {
    if (isSpoiled(part)) spoiled_.insert(whole.ptr());
  }

  Value newKey(Text name) {
    budget_.charge(kCosts.string);
    return string(name);
  }

  /** A flat array becomes a tuple. Hashing a nested one could take exponential time, or overflow the stack. */
  Value hashable(nb::handle container, Value key) {
    if (PyUnicode_CheckExact(key.ptr())) return key;
    if (!PyList_CheckExact(key.ptr())) {
      requireHash(container, key);
      return key;
    }
    budget_.charge(kCosts.array + (nb::len(key) * kCosts.slot));
    for (const nb::handle part : nb::borrow<nb::list>(key)) requireHash(container, part);
    collisions_.check();
    return own(PyList_AsTuple(key.ptr()));
  }

  void requireHash(nb::handle container, nb::handle value) {
    collisions_.check();
    if (PyObject_Hash(value.ptr()) != -1) return;
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) nb::raise_python_error();
    PyErr_Clear();
    spoil(container,
          std::string("Python cannot hash a ") + nb::inst_name(value).c_str() + " in a Map's key or a Set's member");
  }

  ValueBudget& budget_;
  CollisionWatch collisions_;
  bool isLenient_;
  /** What has no form in Python, or lacks a part that has none. The reader keeps them alive. */
  std::unordered_set<PyObject*> spoiled_;
  std::array<Key, 32> keys_;
};

}  // namespace

nb::object decode(core::Incoming& value, size_t maxBytes, nb::handle links) {
  nb::object whole;
  {
    const PausedCollector paused;
    ValueBudget budget(maxBytes);
    PythonBuilder builder(budget, value.clone.size(), /*isLenient=*/false);
    whole = clone::read(value.clone, builder, budget);
  }
  if (!value.links) return whole;
  nb::list handles;
  for (auto& link : *value.links) handles.append(Link{std::move(link)});
  try {
    return invoke(links.attr("revive"), whole, handles);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    refuse("its functions and streams are malformed");
  }
}

nb::object decodeThrown(Bytes clone) {
  const PausedCollector paused;
  ValueBudget budget(clone.size());
  PythonBuilder builder(budget, clone.size(), /*isLenient=*/true);
  nb::object packed = clone::read(clone, builder, budget);
  const bool hasLast = PyList_CheckExact(packed.ptr()) && nb::len(packed) == 2;
  if (hasLast && builder.isSpoiled(PyList_GetItem(packed.ptr(), 1))) check(PySequence_DelItem(packed.ptr(), 1));
  return packed;
}

}  // namespace bulkhead::python
