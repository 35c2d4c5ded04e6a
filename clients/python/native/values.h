#pragma once

#include "clients/cpp/clone/writer.h"
#include "clients/python/native/interpreter.h"

// Between Python's values and clones. docs/embedding-python.md has the table, and _values.py the rarer types.
namespace bulkhead::python {

/** Raises TypeError for what JavaScript has no form of, and throws a CloneError past a limit. */
clone::Writer encode(nb::handle value, size_t maxBytes);

/** The clone may be hostile. Throws a CloneError if it is malformed, past a limit, or has no form in Python. */
nb::object decode(Bytes clone, size_t maxBytes);

}  // namespace bulkhead::python
