#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>

#include "ipc/base/bytes.h"

// The GIL, and text, as the library's callbacks need them.
namespace bulkhead::python {

namespace nb = nanobind;

/** What the module takes from the Python side of the package. These are never released. */
struct Package {
  nb::handle Log, Usage, Outcome, ExecResult, SandboxError, Stats, RegExp;
  nb::handle makeDate, makeError, makeTypedArray;
};
const Package& package();
void importPackage();

[[noreturn]] void sleepForEver();

/**
 * Makes a call of the C API that may wait for the GIL. An exiting interpreter unwinds a daemon thread at that point,
 * which would run our destructors without the GIL, or abort in a `noexcept` frame. So the thread sleeps instead.
 */
template <typename Call>
auto orSleep(Call call) {
  try {
    return call();
  } catch (abi::__forced_unwind&) {
    sleepForEver();
  }
}

/** Runs `body` with the GIL, whether or not this thread has it already. `body` must not throw. */
template <typename Body>
void withGil(Body body) {
  const PyGILState_STATE state = orSleep(PyGILState_Ensure);
  orSleep(body);
  PyGILState_Release(state);
}

class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() { takeBack(); }

  void takeBack() {
    if (state_ != nullptr) orSleep([this] { PyEval_RestoreThread(std::exchange(state_, nullptr)); });
  }

 private:
  PyThreadState* state_;
};

/** A reference that may be copied and dropped without the GIL. */
std::shared_ptr<PyObject> share(nb::handle object);

/** Takes a new reference that the C API gave, and throws if it is null. */
inline nb::object own(PyObject* object) {
  if (object == nullptr) nb::raise_python_error();
  return nb::steal(object);
}

/** Calls code that is written in Python, which may let go of the GIL. */
template <typename... Arguments>
nb::object invoke(nb::handle function, Arguments&&... arguments) {
  const nb::tuple tuple = nb::make_tuple<nb::rv_policy::move>(std::forward<Arguments>(arguments)...);
  return own(orSleep([&] { return PyObject_CallObject(function.ptr(), tuple.ptr()); }));
}

/** The contents of a bytes or other buffer, or of a str as UTF-8 in which lone surrogates are kept. */
class Utf8 {
 public:
  /** `what` is for the TypeError. */
  Utf8(nb::handle text, const char* what);

  std::string_view view() const { return view_; }
  std::string string() const { return std::string(view_); }

 private:
  nb::object owner_;
  std::string_view view_;
};

/** What is not UTF-8 becomes U+FFFD, so that the result can be printed. */
inline nb::object toStr(std::string_view text) {
  return own(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

inline nb::object toBytes(std::string_view bytes) {
  return own(PyBytes_FromStringAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
}

}  // namespace bulkhead::python
