#pragma once

#include <deque>
#include <expected>
#include <filesystem>
#include <functional>
#include <memory>

#include "ipc/fork/protocol.h"
#include "supervisor/base/alarm.h"
#include "supervisor/process/process.h"

namespace bulkhead {

/** The `bulkhead-worker` beside this program. */
std::filesystem::path workerProgram();

/** That program, or the one beside it for Node.js. */
std::filesystem::path programFor(ipc::Kind kind, std::filesystem::path workerProgram);

/** A process, or why there is none. */
using Forked = std::expected<std::unique_ptr<Process>, std::string>;

/** One run of a process that forks a context on each request: the one that starts V8, or a template. */
class Zygote {
 public:
  /** A child of ours, and where it takes fork requests. */
  struct Started {
    pid_t pid;
    kj::AutoCloseFd socket;
  };

  struct Listener {
    std::function<void(Forked, ipc::ForkKind)> forked;
    /** Requests without an answer are lost. Must not destroy the zygote from inside the call. */
    std::function<void(int waitStatus)> died;
  };

  /** Throws std::system_error. */
  static Started start(const std::filesystem::path& program);

  Zygote(kj::UnixEventPort& events, Started started, Listener listener);
  ~Zygote();
  KJ_DISALLOW_COPY_AND_MOVE(Zygote);

  /** Throws std::system_error if there is no descriptor or memory for the context. */
  void requestFork(ipc::ForkRequest request);

  pid_t pid() const { return pid_; }
  size_t pendingForks() const { return pending_.size(); }
  size_t pendingTemplates() const { return std::ranges::count(pending_, ipc::ForkKind::kTemplate, &Pending::kind); }
  bool hasAnswered() const { return hasAnswered_; }
  bool isDead() const { return pid_ == 0; }

 private:
  struct Pending {
    kj::AutoCloseFd socket;
    ipc::Mapping vitals;
    ipc::ForkKind kind;
  };

  kj::Promise<void> listen();
  /** Somebody may have stopped it, and all who need a process would wait for ever. */
  void nudge();
  /** False at the end of the stream. */
  bool readReplies(int flags, const decltype(Listener::forked)& forked);
  int reap();

  Listener listener_;
  pid_t pid_ = 0;
  kj::AutoCloseFd socket_;
  std::deque<Pending> pending_;
  bool hasAnswered_ = false;
  Alarm nudge_;
  kj::UnixEventPort::FdObserver observer_;
  kj::Promise<void> task_;
};

}  // namespace bulkhead
