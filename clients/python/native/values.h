#pragma once

#include "clients/cpp/core/core.h"
#include "clients/python/native/interpreter.h"
#include "ipc/clone/writer.h"

// Between Python's values and clones. docs/embedding-python.md has the table, and _values.py the rarer types.
namespace bulkhead::python {

/** A function or stream of a script's, for _links.py. */
struct Link {
  std::shared_ptr<core::Callable> it;
};

struct Encoded {
  core::Outgoing get() const { return {writer.bytes(), loans}; }

  clone::CloneWriter writer;
  std::optional<std::vector<core::Loan>> loans{};
};

// `links` is the sandbox's `Links` of _links.py.

/** Raises TypeError for what JavaScript has no form of, and throws a CloneFault past a limit. */
Encoded encode(nb::handle value, size_t maxBytes, nb::handle links);
/** The same, where no function or stream can cross. */
clone::CloneWriter encodePlain(nb::handle value, size_t maxBytes, nb::handle links);

/** The clone may be hostile. Throws a CloneFault if it is malformed, past a limit, or has no form in Python. */
nb::object decode(core::Incoming& value, size_t maxBytes, nb::handle links);

/** For a `CallFailure::thrown`. It leaves out each field or cause that has no form in Python. */
nb::object decodeThrown(Bytes clone);

}  // namespace bulkhead::python
