#pragma once

namespace bulkhead {

/** `bulkhead doctor`: tries each layer of the seal, and then a script. Returns the exit status. */
int doctor();

}  // namespace bulkhead
