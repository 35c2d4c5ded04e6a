#pragma once

#include <kj/async.h>
#include <kj/io.h>

#include <memory>
#include <vector>

#include "ipc/context/protocol.h"
#include "ipc/context/supervisor.capnp.h"
#include "ipc/context/vitals.h"

namespace bulkhead::ipc {

/**
 * A context's connection to its supervisor. It has a KJ loop of its own that turns only inside these
 * methods, so any code may wait for an answer without re-entering libuv. In return, a callback given
 * to `expect` may only note its answer: it must not run script, touch V8 or wait.
 *
 * The process exits when the supervisor goes away. Without a socket, nothing is ever answered.
 */
class Link {
 public:
  Link(kj::AutoCloseFd socket, Vitals& vitals);
  ~Link();
  KJ_DISALLOW_COPY_AND_MOVE(Link);

  /** For a template, and then for each of its forks. In between, nothing else may be called. */
  void hangUp();
  void connect(kj::AutoCloseFd socket);

  wire::Supervisor::Client& supervisor();
  Vitals& vitals() { return vitals_; }
  int socket() const { return socket_; }

  /** Sends a request, and waits for its answer. */
  template <typename Params, typename Results>
  capnp::Response<Results> call(capnp::Request<Params, Results>&& request) {
    bump(vitals_.callsSent);
    return request.send().wait(waitScope());
  }

  /** The same for a request with a `receipt`. Gives the answer, and the descriptors that came beside it. */
  template <typename Params, typename Results>
  auto callForDescriptors(capnp::Request<Params, Results>&& request) {
    request.setReceipt(receipt_);
    auto answer = call(kj::mv(request));
    receipt_ = answer.getReceipt();
    return std::pair(kj::mv(answer), takeDescriptors());
  }

  /** Queues a request whose answer does not matter. Once flushed, it outlives this process. */
  template <typename Params, typename Results>
  void tell(capnp::Request<Params, Results>&& request) {
    bump(vitals_.callsSent);
    track(request.send().ignoreResult());
  }

  /** Queues a request whose answer may take any time. */
  template <typename Params, typename Results, typename Callback>
  void expect(capnp::Request<Params, Results>&& request, Callback onAnswer) {
    bump(vitals_.callsSent);
    keep(request.send().then([this, onAnswer = std::move(onAnswer)](capnp::Response<Results>&& answer) {
      onAnswer(answer);
      bump(vitals_.answersReceived);
    }));
  }

  /** Returns once all that is queued is in the socket. */
  void flush();

  /** Handles what has arrived. */
  void receive();

  /** Waits until something arrives, and handles it. */
  void wait();

 private:
  class Connection;

  kj::WaitScope& waitScope();
  std::vector<kj::AutoCloseFd> takeDescriptors();
  void track(kj::Promise<void> answer);
  void keep(kj::Promise<void> task);

  kj::AutoCloseFd socket_;
  Vitals& vitals_;
  size_t unanswered_ = 0;
  uint64_t receipt_ = 0;
  std::unique_ptr<Connection> connection_;
};

}  // namespace bulkhead::ipc
