#pragma once

#include <list>
#include <vector>

#include "ipc/base/ring.h"
#include "ipc/context/vitals.h"
#include "supervisor/base/account.h"
#include "supervisor/base/alarm.h"

namespace bulkhead {

/** Where a tab's output goes. */
class OutputSink {
 public:
  virtual ~OutputSink() = default;
  virtual void write(ipc::Stream stream, std::string_view text) = 0;
  /** While this is true, output stays in the contexts' rings, and their scripts wait. */
  virtual bool isFull() = 0;
  virtual kj::Promise<void> whenRoom() = 0;
};

/** Reads the output rings of a tab's contexts, merged by time so that a cause prints before its effect. */
class Output {
 public:
  struct Options {
    /** Holds a line back until it is complete. */
    bool wholeLines = false;
    std::optional<int64_t> maxBytes{};
  };

  struct Source {
    ipc::RingReader ring;
    std::function<void(const char* fault)> onFault;
    /** The start of a write or line, for each stream. */
    std::array<std::string, 2> partial{};
    Charge charge{};
    bool asleep = false;
    bool broken = false;
  };
  using Handle = std::list<Source>::iterator;

  Output(kj::Timer& timer, OutputSink& sink, Options options, std::function<void()> onTooMuch);
  KJ_DISALLOW_COPY_AND_MOVE(Output);

  Handle add(ipc::Vitals& vitals, const std::shared_ptr<Account>& account,
             std::function<void(const char* fault)> onFault);

  /** For a source whose process is gone and whose ring has been read. */
  void remove(Handle source);

  /** A source has written. */
  void wake(Handle source);

  /** Resolves when all that `source` has written so far is with the sink. */
  kj::Promise<void> drain(Handle source);

  /** The same for all sources. */
  kj::Promise<void> drainAll();

  bool wasCutShort() const { return cutShort_; }
  /** How long the sink has taken nothing, without the short waits of one that is merely slower than the script. */
  Duration timeBlocked() const;

 private:
  void readRings();
  std::optional<ipc::OutputHeader> peek(Source& source);
  /** Returns the frame's size. */
  size_t readFrame(Source& source, const ipc::OutputHeader& header);
  void emit(Source& source, ipc::Stream stream, std::string_view text, bool more);
  bool trySleep();

  OutputSink& sink_;
  Options options_;
  std::function<void()> onTooMuch_;
  std::list<Source> sources_;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> waiters_;
  std::string frame_;
  int64_t bytes_ = 0;
  bool cutShort_ = false;
  std::optional<Clock::time_point> stalledAt_;
  Duration blockedBefore_{};
  kj::Maybe<kj::Promise<void>> room_;
  Alarm read_;
};

}  // namespace bulkhead
