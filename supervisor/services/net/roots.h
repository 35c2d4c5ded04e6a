#pragma once

#include "ipc/network/roots.h"

namespace bulkhead {

/**
 * Those of SSL_CERT_FILE, or else the system's, or else those that Node.js brings. Those of SSL_CERT_DIR and
 * NODE_EXTRA_CA_CERTS are added. There are none if SSL_CERT_FILE is set and gives none, since whoever set it meant to
 * trust no others. Waits for a disk.
 */
ipc::Roots readTrustedRoots();

}  // namespace bulkhead
