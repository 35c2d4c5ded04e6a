#pragma once

#include <mutex>
#include <thread>

#include "bulkhead/bulkhead.h"
#include "clients/cpp/core/core.h"

namespace bulkhead::inline client {

SandboxError toError(core::CallFailure failure);

/** What a runtime's objects share. It turns an operation of the core into a blocking method, or a future. */
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  explicit Dispatcher(std::shared_ptr<core::Runtime> runtime);
  ~Dispatcher();

  core::Runtime& runtime() const { return *runtime_; }

  // `begin(done, blocking)` starts the operation, which gives a T. `convert` makes the user's result of that, or
  // throws.

  template <typename T, typename Begin, typename Convert = std::identity>
  static auto block(Begin begin, Convert convert = {}) {
    std::optional<Kept<T, Convert>> result;
    std::exception_ptr error;
    const core::Blocking blocking;
    const auto keep = [&](core::Result<T>&& given) {
      try {
        result.emplace(convert(valueOf(std::move(given))));
      } catch (...) {
        error = std::current_exception();
      }
    };
    std::move(begin)(keep, &blocking);
    if (error) std::rethrow_exception(error);
    return std::move(*result);
  }

  template <typename T, typename Begin, typename Convert = std::identity>
  auto promise(Begin begin, Convert convert = {}) {
    using Result = Kept<T, Convert>;
    startThread();
    std::promise<Result> promised;
    std::future<Result> future = promised.get_future();
    auto fulfil = [promised = std::move(promised), convert = std::move(convert)](core::Result<T>&& given) mutable {
      try {
        if constexpr (std::is_void_v<Result>) {
          convert(valueOf(std::move(given)));
          promised.set_value();
        } else {
          promised.set_value(convert(valueOf(std::move(given))));
        }
      } catch (...) {
        promised.set_exception(std::current_exception());
      }
    };
    std::move(begin)(std::move(fulfil), nullptr);
    return future;
  }

  /** Converts the core's sandbox or template to the user's. */
  template <typename Handle>
  auto wrapper(auto... rest) {
    return [self = shared_from_this(), rest...](auto core) { return Handle(self, std::move(core), rest...); };
  }

  /** Starts the thread that serves futures and live sandboxes, unless it has been started. */
  void startThread();

 private:
  template <typename T, typename Convert>
  using Kept = std::remove_cvref_t<std::invoke_result_t<Convert, T>>;

  template <typename T>
  static T valueOf(core::Result<T>&& result) {
    if (!result) throw toError(std::move(result.error()));
    return std::move(*result);
  }

  const std::shared_ptr<core::Runtime> runtime_;
  const int process_;
  std::once_flag hasThread_;
  std::unique_ptr<std::jthread> thread_;
};

}  // namespace bulkhead::inline client
