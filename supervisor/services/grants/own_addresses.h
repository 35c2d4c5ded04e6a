#pragma once

#include "supervisor/services/grants/address.h"

namespace bulkhead {

/** Whether one of this machine's interfaces had that address within the last second, or that cannot be found out. */
bool isOwnAddress(const Address& address);

}  // namespace bulkhead
