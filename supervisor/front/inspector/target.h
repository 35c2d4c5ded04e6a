#pragma once

#include <map>
#include <string>
#include <vector>

#include "ipc/base/system.h"
#include "ipc/debugging/debugging.capnp.h"
#include "supervisor/base/account.h"

namespace bulkhead {

class Attachment;
class Context;
class Inspector;

/**
 * One context as debuggers see it. It is paused while it waits for a debugger at its start, and while a
 * debugger that asked for pauses has been told of one and has not ended it. The context's word alone is not enough.
 */
class Target {
 public:
  /** A message of the protocol, from a debugger. */
  struct Request {
    int id = 0;
    std::string method{};
    std::string text{};
  };

  Target(Inspector& inspector, Context& context);
  ~Target();
  KJ_DISALLOW_COPY_AND_MOVE(Target);

  Inspector& inspector() const { return inspector_; }
  Context& context() const { return context_; }
  /** A random UUID, and the path of its WebSocket. */
  const std::string& secret() const { return secret_; }
  std::string url() const;

  bool isWaiting() const { return waiting_; }
  bool isPaused() const { return paused_; }
  /** Its process's CPU time, less what it used while it was paused. This stands still during a pause. */
  Duration withoutPauses(Duration cpu) const;

  // For an Attachment.
  uint32_t attach(Attachment& attachment);
  void detach(uint32_t session);
  /** False if the context has too much to read already. */
  bool pass(uint32_t session, Request request);
  void letStart(bool breaks);

  // For the context.
  void takeCommands(wire::Debugging::TakeCommandsResults::Builder results);
  kj::Promise<void> send(uint32_t session, std::string_view part, bool more);

 private:
  struct Debugger {
    Attachment* attachment;
    bool takesPauses = false;
    bool sawPause = false;
  };
  struct Command {
    wire::Command::Which kind;
    uint32_t session = 0;
    Request request{};
    bool breaks = false;
  };

  void introduceToOwners();
  void push(Command command);
  void updatePause();

  Inspector& inspector_;
  Context& context_;
  std::string secret_;
  bool waiting_ = false;
  bool paused_ = false;
  Duration cpuAtPause_{};
  Duration pausedCpu_{};
  uint32_t lastSession_ = 0;
  std::map<uint32_t, Debugger> sessions_;
  std::vector<Command> commands_;
  size_t commandBytes_ = 0;
  /** The parts of a message so far. */
  std::string outgoing_;
  Charge outgoingCharge_;
};

}  // namespace bulkhead
