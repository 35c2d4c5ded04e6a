#pragma once

#include "clients/cpp/core/core.h"
#include "clients/python/native/interpreter.h"

namespace bulkhead::python {

/** What Python knows as a `Reply`. */
struct Answerer {
  core::Reply reply;
  /** The sandbox's `Links` of _links.py. */
  nb::object links;
};

/** Passes a sandbox's calls and logs on to a `Responder` of _host.py. */
std::shared_ptr<core::Host> makeHost(nb::handle host);

void bindReply(nb::module_& module);

}  // namespace bulkhead::python
