#include "clients/cpp/core/watchdog.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <fstream>

namespace bulkhead::core {
namespace {

constexpr unsigned kLooksIfStopped = 5;
/** One that runs may only be short of CPU time or memory. */
constexpr unsigned kMostLooks = 100;

bool hasUnreadPackets(int socket) {
  int bytes = 0;
  return ioctl(socket, SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

}  // namespace

bool isStopped(pid_t process) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), line);
  // The state follows the program's name, which is in brackets.
  const size_t nameEnd = line.rfind(')');
  return nameEnd != std::string::npos && line.substr(nameEnd).starts_with(") T");
}

bool Watchdog::hasGivenUp(Control& control, pid_t supervisor) {
  const auto now = Clock::now();
  if (now < nextLook_) return false;
  nextLook_ = now + (kPeriod * 9 / 10);
  if (std::exchange(hasHeard_, false)) {
    silentLooks_ = 0;
  } else if (hasUnreadPackets(control.descriptor())) {
    silentLooks_++;
  } else {
    silentLooks_ = 0;
    control.send(request::nothing());
  }
  return silentLooks_ >= kMostLooks || (silentLooks_ >= kLooksIfStopped && isStopped(supervisor));
}

}  // namespace bulkhead::core
