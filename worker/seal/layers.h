#pragma once

// The layers of confinement, each for the calling process and its later forks. Each throws
// std::system_error if the kernel refuses it. seccomp alone keeps a context in: the rest are depth.
namespace bulkhead::seal {

/** A user namespace with no network, no IPC objects, and a root folder that leads nowhere. */
void enterNamespaces();

/** No capabilities, no way to gain privileges, and no core dumps. */
void dropPrivileges();

/** Landlock with no rule, which denies files, and TCP and signals if it can. Returns its version. */
int denyAllWithLandlock();

/** The seccomp allow-list, which still lets a process fork and make an event loop. */
void filterSystemCalls();

/** Takes that away too. */
void filterLastSystemCalls();

}  // namespace bulkhead::seal
