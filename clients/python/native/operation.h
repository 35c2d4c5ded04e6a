#pragma once

#include "clients/cpp/core/core.h"
#include "clients/python/native/interpreter.h"

// How an operation of the library ends in Python: as a return or a raise, or as a call of a `Pending`.
namespace bulkhead::python {

/** The exception that is being handled, as Python's. */
nb::object currentException();

[[noreturn]] void raise(nb::handle exception);

/** Whether the supervisor has refused an option, so that nothing ran. */
inline bool isBadOption(const core::CallFailure& failure) {
  return failure.name == "TypeError" && failure.usage.wallMs == 0 && failure.stack.empty();
}

/** From a message of the library's. */
nb::object valueError(const std::string& message);

nb::object toPython(const Usage& usage);
nb::object toPython(const Outcome& outcome);
nb::object toPython(const ExecResult& result);
nb::object toPython(const Stats& stats);
/** A SandboxError, or an OSError for an action on files. */
nb::object toPython(const core::CallFailure& failure);

/** An operation that does not block. */
struct Pending {
  /** Is called with the value and None, or with None and the exception. */
  nb::object done;
  std::stop_source stop{};
};

/**
 * A stay of this thread in the library, during which callbacks run. They must not throw, so what they raise, such as
 * a KeyboardInterrupt, is kept here: it cancels a blocking operation, and is raised when the library has returned.
 */
class Visit {
 public:
  Visit() : outer_(std::exchange(current_, this)) {}
  Visit(const Visit&) = delete;
  ~Visit() { current_ = outer_; }

  /** Runs a callback of the library's. */
  template <typename Body>
  static void callBack(Body&& body) {
    withGil([&] {
      try {
        body();
      } catch (const std::exception&) {
        keep(currentException());
      }
    });
  }

  std::stop_token token() const { return stop_.get_token(); }
  /** Runs Python's signal handlers. */
  bool isInterrupted();
  void raiseIfInterrupted() const;

 private:
  static void keep(nb::object exception);

  static inline thread_local Visit* current_ = nullptr;
  Visit* outer_;
  nb::object raised_;
  std::stop_source stop_;
};

/** The value and None, or None and the exception. */
template <typename T, typename Convert>
std::pair<nb::object, nb::object> settle(core::Result<T>& result, Convert& convert) {
  try {
    if (result) return {convert(*result), nb::none()};
    // What fails as a call is always the script's doing, whatever it is named.
    const bool isMistake = !std::is_same_v<T, core::Incoming> && isBadOption(result.error());
    return {nb::none(), isMistake ? valueError(result.error().message) : toPython(result.error())};
  } catch (const std::exception&) {
    return {nb::none(), currentException()};
  }
}

/**
 * Calls `start(done, stop, blocking)`, and has `convert` make Python's value of its T. With no `pending` this blocks,
 * without the GIL, and returns that value.
 */
template <typename T, typename Start, typename Convert>
nb::object perform(Pending* pending, Start start, Convert convert) {
  if (pending != nullptr) {
    auto done = [callback = share(pending->done), convert](core::Result<T>&& result) {
      Visit::callBack([&] {
        const auto [value, error] = settle(result, convert);
        invoke(callback.get(), value, error);
      });
    };
    start(std::move(done), pending->stop.get_token(), nullptr);
    return nb::none();
  }

  Visit visit;
  const core::Blocking blocking{.isInterrupted = [&] { return visit.isInterrupted(); }};
  std::pair<nb::object, nb::object> settled;
  {
    ReleasedGil gil;
    auto done = [&](core::Result<T>&& result) {
      // It is kept from here on, since a busy thread that got it would hold it for milliseconds.
      gil.takeBack();
      withGil([&] { settled = settle(result, convert); });
    };
    start(std::move(done), visit.token(), &blocking);
  }
  visit.raiseIfInterrupted();
  if (!settled.second.is_none()) raise(settled.second);
  return settled.first;
}

}  // namespace bulkhead::python
