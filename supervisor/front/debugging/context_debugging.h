#pragma once

#include "supervisor/tabs/context.h"

namespace bulkhead {

class Inspector;
class Tracer;

/** Gives a context its place in the trace and before the debuggers. Either of the two may be null. */
std::unique_ptr<DebugHooks> debugContext(Context& context, Tracer* tracer, Inspector* inspector);

}  // namespace bulkhead
