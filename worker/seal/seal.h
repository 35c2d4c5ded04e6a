#pragma once

namespace bulkhead::seal {

/**
 * The first stage, for a process that forks contexts: every layer that the kernel gives. It has one
 * thread, and needs no more files. Throws std::runtime_error if it cannot be sealed.
 */
void sealZygote();

/** The last stage, for a context that has its event loop, before it reads any script. Throws likewise. */
void sealContext();

}  // namespace bulkhead::seal
