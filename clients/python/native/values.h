#pragma once

#include "clients/python/native/interpreter.h"
#include "ipc/clone/writer.h"

// Between Python's values and clones. docs/embedding-python.md has the table, and _values.py the rarer types.
namespace bulkhead::python {

/** Raises TypeError for what JavaScript has no form of, and throws a CloneFault past a limit. */
clone::CloneWriter encode(nb::handle value, size_t maxBytes);

/** The clone may be hostile. Throws a CloneFault if it is malformed, past a limit, or has no form in Python. */
nb::object decode(Bytes clone, size_t maxBytes);

/** For a `CallFailure::thrown`. It leaves out each field or cause that has no form in Python. */
nb::object decodeThrown(Bytes clone);

}  // namespace bulkhead::python
