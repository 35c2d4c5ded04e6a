#pragma once

#include <kj/async-unix.h>

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

namespace bulkhead {

class Context;
class Target;

/** `--inspect`: serves the Chrome DevTools protocol on loopback. It must outlive the contexts' ends. */
class Inspector {
 public:
  /** `announce` gets the lines that tell the user where to attach. Throws std::runtime_error. */
  Inspector(kj::UnixEventPort& events, uint16_t port, bool breaks, std::function<void(const std::string&)> announce);
  ~Inspector();
  KJ_DISALLOW_COPY_AND_MOVE(Inspector);

  uint16_t port() const { return port_; }
  /** Whether each context waits for a debugger, and then pauses at its first line. */
  bool breaks() const { return breaks_; }

  void add(Target& target, bool announces);
  void remove(const Target& target);
  /** Null if it has none yet, or none any more. */
  Target* targetOf(const Context& context) const;

 private:
  class Server;

  uint16_t port_;
  bool breaks_;
  std::function<void(const std::string&)> announce_;
  /** By secret. */
  std::unordered_map<std::string, Target*> targets_;
  std::unordered_map<const Context*, Target*> byContext_;
  std::unique_ptr<Server> server_;
};

}  // namespace bulkhead
