#include "clients/python/native/interpreter.h"

#include <unistd.h>

namespace bulkhead::python {
namespace {

Package imported;

}  // namespace

const Package& package() { return imported; }

void importPackage() {
  const nb::module_ types = nb::module_::import_("bulkhead._types");
  const nb::module_ values = nb::module_::import_("bulkhead._values");
  const auto get = [](nb::handle from, const char* name) { return nb::getattr(from, name).release(); };
  imported = {.Log = get(types, "Log"),
              .Usage = get(types, "Usage"),
              .Outcome = get(types, "Outcome"),
              .ExecResult = get(types, "ExecResult"),
              .SandboxError = get(types, "SandboxError"),
              .Stats = get(types, "Stats"),
              .RegExp = get(types, "RegExp"),
              .makeDate = get(values, "make_date"),
              .makeError = get(types, "ScriptError"),
              .makeTypedArray = get(values, "make_typed_array")};
}

void sleepForEver() {
  for (;;) pause();
}

std::shared_ptr<PyObject> share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) { withGil([held] { Py_DECREF(held); }); }};
}

Utf8::Utf8(nb::handle text, const char* what) : owner_(nb::borrow(text)) {
  if (PyUnicode_Check(text.ptr())) {
    Py_ssize_t size = 0;
    if (const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
      view_ = {data, static_cast<size_t>(size)};
      return;
    }
    PyErr_Clear();
    owner_ = own(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass"));
  } else if (PyObject_CheckBuffer(text.ptr()) != 0) {
    owner_ = own(PyBytes_FromObject(text.ptr()));
  }
  if (!PyBytes_Check(owner_.ptr())) nb::raise_type_error("%s must be a str, not %s", what, nb::inst_name(text).c_str());
  const auto bytes = nb::borrow<nb::bytes>(owner_);
  view_ = {bytes.c_str(), bytes.size()};
}

}  // namespace bulkhead::python
