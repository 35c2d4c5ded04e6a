#pragma once

namespace bulkhead::seal {

/** `bulkhead doctor`: tries each layer by itself in a child, and prints what it found. Returns the exit status. */
int doctor();

}  // namespace bulkhead::seal
