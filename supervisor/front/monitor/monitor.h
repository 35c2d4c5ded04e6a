#pragma once

#include <memory>

#include "supervisor/base/alarm.h"

namespace bulkhead {

class Supervisor;

/** Answers this user's `bulkhead top`, `ps` and `kill`. If it can have no socket, the supervisor runs unwatched. */
class Monitor {
 public:
  explicit Monitor(Supervisor& supervisor);
  ~Monitor();
  KJ_DISALLOW_COPY_AND_MOVE(Monitor);

 private:
  class Server;

  std::unique_ptr<Server> server_;
  Alarm open_;
};

}  // namespace bulkhead
