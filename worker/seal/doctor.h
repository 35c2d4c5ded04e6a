#pragma once

namespace bulkhead::sandbox {

/** `bulkhead doctor`: tries each layer by itself in a child, and prints what it found. Returns the exit status. */
int doctor();

}  // namespace bulkhead::sandbox
