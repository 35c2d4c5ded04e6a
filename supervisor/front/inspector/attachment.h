#pragma once

#include <kj/async.h>

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace bulkhead {

class Target;

/**
 * One debugger's session with one target. It also serves the `NodeWorker` domain of Node.js, through which
 * a debugger that is attached to a context reaches all the workers below it over the same socket.
 */
class Attachment {
 public:
  /** Where the target's messages go. */
  struct Outlet {
    /** Resolves when the message is on its way or lost. It is sent even if the promise is dropped. */
    std::function<kj::Promise<void>(std::string message)> send;
    /** The target has ended. This may destroy the attachment. */
    std::function<void()> close;
  };

  Attachment(Target& target, Outlet outlet, bool isRelayed = false);
  ~Attachment();
  KJ_DISALLOW_COPY_AND_MOVE(Attachment);

  /** From the debugger. */
  void receive(std::string message);

  // For targets.
  kj::Promise<void> send(std::string message) const { return outlet_.send(std::move(message)); }
  void onTargetEnded();
  bool followsWorkers() const { return followsWorkers_; }
  /** Whether new ones are to wait for this debugger. */
  bool holdsWorkers() const { return holdsWorkers_; }
  void follow(Target& worker);

 private:
  /** Gives an error, or nothing. Throws if the parameters are not what the method takes. */
  std::string serveWorkerDomain(std::string_view method, const nlohmann::json& params);
  void drop(const std::string& worker);
  void post(const nlohmann::json& message) const;

  /** Null once it has ended. */
  Target* target_;
  Outlet outlet_;
  /** It is a worker's, inside another attachment. */
  bool isRelayed_;
  uint32_t session_;
  bool followsWorkers_ = false;
  bool holdsWorkers_ = false;
  /** By the context's id. */
  std::map<std::string, std::unique_ptr<Attachment>> workers_;
};

}  // namespace bulkhead
