#pragma once

#include <uv.h>

#include <variant>

#include "ipc/context/failure.h"
#include "js-api/io/uv_handle.h"
#include "js-api/realm.h"

namespace bulkhead::js {

/** What went wrong, with a code as Node.js names them. */
struct NetworkError {
  static NetworkError of(const ipc::Failure& failure);
  /** An `ErrorFields` of handle.ts. */
  Value toJs(v8::Isolate* isolate) const;

  std::string code;
  /** Empty if the code says it all. */
  std::string detail{};
  int number = 0;
};

/** Something on the loop that tells a TypeScript object of events. It is destroyed only in the close phase. */
class Handle {
 public:
  explicit Handle(Realm& realm) : realm_(realm), hold_(realm.io) {}
  virtual ~Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  void setListener(Value listener);
  /** In a sandbox, its events belong to the call that is running from now on. See `CallScope`. */
  void joinCall();
  void setReferenced(bool referenced);
  /** The only event that follows is `kClose`. */
  static void close(std::unique_ptr<Handle> handle);

  /** -1 if there is none. */
  virtual int fd() const { return -1; }

 protected:
  /** Gives up all that it has on the loop and in the kernel. */
  virtual void stop() = 0;
  virtual void onReady(int /*events*/) {}

  /** Has `onReady` called for these of libuv's events on `fd()`, and for no others. */
  void watch(int events);
  /** An active handle holds the loop, if it is referenced. */
  void setActive(bool active);
  /** Runs `method` in the poll phase, unless the handle is closed by then. Does not touch V8. */
  template <typename Self>
  void soon(void (Self::*method)()) {
    realm_.io.post(Io::Phase::kPoll, [this, method, open = std::weak_ptr(open_)] {
      if (!open.expired()) (static_cast<Self*>(this)->*method)();
    });
  }

  /** A whole task, in which the script may do anything to this handle. */
  void emit(NetEvent event, Value argument = {});
  bool isOpen() const { return open_ != nullptr; }
  /** Has a trace show it among the I/O that waits, until it is closed. */
  void traceAsOpen();

  Realm& realm_;

 private:
  static void onPoll(uv_poll_t* poll, int status, int events);

  v8::Global<v8::Function> listener_;
  std::shared_ptr<std::monostate> open_ = std::make_shared<std::monostate>();
  UvHandle<uv_poll_t> poll_;
  int watched_ = 0;
  uint32_t call_ = 0;
  /** The recorder's number for it. */
  uint32_t wait_ = 0;
  Io::Hold hold_;
  bool referenced_ = true;
  bool active_ = false;
};

/** A timer that never keeps the loop alive. */
class NetTimer final : public Handle {
 public:
  explicit NetTimer(Realm& realm);

  /** Zero turns it off. */
  void set(uint64_t delayMs);
  /** Whether its time has come while the loop did not turn. */
  bool isOverdue();

 private:
  void stop() override { timer_.reset(); }

  UvHandle<uv_timer_t> timer_{new uv_timer_t};
};

}  // namespace bulkhead::js
