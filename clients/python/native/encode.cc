#include <unordered_map>

#include "clients/python/native/values.h"
#include "ipc/clone/walk.h"

namespace bulkhead::python {
namespace {

using clone::CloneWriter;

/** Number.MAX_SAFE_INTEGER. */
constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;

/** Of a bytes, which keeps them. */
Bytes bytesIn(nb::handle bytes) { return asBytes(Utf8(bytes, "a buffer").view()); }

/** Ends the first try at writing a value. */
struct HasLinks : std::exception {};

class PythonEncoder {
 public:
  /** `describer` has a method `describe`, as in _values.py. */
  PythonEncoder(CloneWriter& out, nb::handle describer) : out_(out), describer_(describer) {}

  /** `isShared` is false only if this cannot meet the value again. */
  void write(nb::handle value, bool isShared = true) {
    PyObject* object = value.ptr();
    if (PyUnicode_Check(object)) return out_.utf8(Utf8(value, "a string").view());
    if (PyLong_CheckExact(object)) return writeInt(value);
    if (value.is_none()) return out_.null();
    if (PyBool_Check(object)) return out_.boolean(object == Py_True);
    if (PyFloat_Check(object)) return out_.number(PyFloat_AsDouble(object));
    // Python shares what is immutable as it likes, so each use of that is a copy, which the script may change.
    if (PyTuple_Check(object)) return writeTuple(value);
    if (PyBytes_Check(object)) return (void)out_.uint8Array(bytesIn(value));
    if (isShared) {
      if (const auto seen = seen_.find(object); seen != seen_.end()) return out_.reference(seen->second.id);
    }
    const nb::handle identity = isShared ? value : nb::handle();
    if (PyDict_CheckExact(object)) return writeDict(value, identity);
    if (PyList_Check(object)) return writeList(value, identity);
    writeRare(value);
  }

 private:
  /** It is held, so that no other object gets its address. */
  struct Seen {
    nb::object object;
    CloneWriter::Id id;
  };

  void remember(nb::handle object, CloneWriter::Id id) {
    if (object.is_valid()) seen_.emplace(object.ptr(), Seen{nb::borrow(object), id});
  }

  /** Of a list or dict, which is written only once. Most have no holder but that and `member`, and need no record. */
  void writeMember(const nb::object& member) { write(member, Py_REFCNT(member.ptr()) > 2); }

  void writeInt(nb::handle value) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow != 0 || number > kMaxSafeInteger || number < -kMaxSafeInteger) return writeRare(value);
    out_.number(static_cast<double>(number));
  }

  void writeList(nb::handle list, nb::handle identity) {
    const Py_ssize_t length = PyList_Size(list.ptr());
    remember(identity, out_.beginArray(length));
    for (Py_ssize_t i = 0; i < length; i++) writeMember(own(Py_XNewRef(PyList_GetItem(list.ptr(), i))));
    out_.end();
  }

  void writeTuple(nb::handle tuple) {
    out_.beginArray(PyTuple_Size(tuple.ptr()));
    writeRest(tuple);
  }

  /** The contents of a container that has been begun. */
  void writeRest(nb::handle tuple) {
    for (const nb::handle member : nb::borrow<nb::tuple>(tuple)) write(member);
    out_.end();
  }

  void writeDict(nb::handle dict, nb::handle identity) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    bool isObject = true;
    for (Py_ssize_t at = 0; isObject && PyDict_Next(dict.ptr(), &at, &key, nullptr) != 0;) {
      isObject = PyUnicode_Check(key);
    }
    remember(identity, isObject ? out_.beginObject() : out_.beginMap());
    for (Py_ssize_t at = 0; PyDict_Next(dict.ptr(), &at, &key, &value) != 0;) {
      // Writing may run Python code, which may change the dict.
      const std::array entry{nb::borrow(key), nb::borrow(value)};
      write(entry[0]);
      writeMember(entry[1]);
    }
    out_.end();
  }

  void writeConverted(nb::handle value) {
    if (++conversions_ > clone::kMaxDepth) throw nb::type_error("the converter leads in a circle");
    write(value);
    conversions_--;
  }

  [[gnu::noinline]] void writeRare(nb::handle value) {
    const auto parts = nb::cast<nb::tuple>(invoke(describer_.attr("describe"), value));
    const Utf8 name(parts[0], "a kind");
    const std::string_view kind = name.view();
    const auto text = [&](size_t i) { return clone::Text{bytesIn(parts[i]), /*isTwoByte=*/true}; };
    if (kind == "refused") throw nb::type_error(clone::withPath(Utf8(parts[1], "why").view(), out_.bytes()).c_str());
    if (kind == "link") throw HasLinks();
    if (kind == "same") return writeConverted(parts[1]);
    if (kind == "mapping") return writeDict(parts[1], value);
    if (kind == "BigInt") return out_.bigInt({nb::cast<bool>(parts[1]), bytesIn(parts[2])});
    if (kind == "Date") return (void)out_.date(nb::cast<double>(parts[1]));
    if (kind == "RegExp") return (void)out_.regExp(text(1), Utf8(parts[2], "flags").view());
    if (kind == "Set") {
      remember(value, out_.beginSet());
      return writeRest(parts[1]);
    }
    if (kind == "Error") {
      const auto& type = clone::errorTypeOf(Utf8(parts[1], "an error's name").view());
      remember(value, out_.beginError(type, text(2), /*hasCause=*/false));
      return out_.end();
    }
    const Bytes contents = bytesIn(parts[1]);
    out_.buffer(contents);
    remember(value, out_.view({.type = clone::findViewType(kind), .byteLength = contents.size()}));
  }

  CloneWriter& out_;
  nb::handle describer_;
  size_t conversions_ = 0;
  std::unordered_map<PyObject*, Seen> seen_;
};

}  // namespace

CloneWriter encodePlain(nb::handle value, size_t maxBytes, nb::handle links) {
  CloneWriter writer(maxBytes);
  PythonEncoder(writer, links).write(value);
  return writer;
}

Encoded encode(nb::handle value, size_t maxBytes, nb::handle links) try {
  return {encodePlain(value, maxBytes, links)};
} catch (const HasLinks&) {
  const nb::object packer = invoke(links.attr("packer"));
  Encoded encoded{CloneWriter(maxBytes), std::vector<core::Loan>()};
  PythonEncoder encoder(encoded.writer, packer);
  encoded.writer.beginArray(3);
  encoder.write(value);
  for (const char* name : {"marker", "parts"}) encoder.write(nb::object(packer.attr(name)));
  encoded.writer.end();
  for (const nb::handle loan : invoke(packer.attr("lend"))) {
    encoded.loans->push_back({.link = nb::cast<uint32_t>(loan[0]), .isStream = nb::cast<bool>(loan[1])});
  }
  return encoded;
}

}  // namespace bulkhead::python
