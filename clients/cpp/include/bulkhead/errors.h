#pragma once

#include <exception>
#include <memory>
#include <stdexcept>

#include "bulkhead/types.h"
#include "bulkhead/value.h"

#pragma GCC visibility push(default)
namespace bulkhead::inline client {

/** A call, or the making of a sandbox, has failed. For `Reason::kError`, `what` is the script's own message. */
class SandboxError : public std::runtime_error {
 public:
  struct Details {
    Reason reason = Reason::kError;
    std::string name = "SandboxError";
    std::string stack{};
    std::vector<Log> logs{};
    Usage usage{};
    std::exception_ptr cause{};
    bool isRuntimeGone = false;
    Value thrown{};
    std::optional<int> exitCode{};
    bool isSandboxClosed = false;
    int fileError = 0;
  };

  SandboxError(const std::string& message, Details details)
      : std::runtime_error(message), details_(std::make_shared<const Details>(std::move(details))) {}

  Reason reason() const { return details_->reason; }
  /** That of the script's error, such as "TypeError". */
  const std::string& name() const { return details_->name; }
  /** The script's, if there is one. */
  const std::string& stack() const { return details_->stack; }
  /** Of the call that failed. */
  const std::vector<Log>& logs() const { return details_->logs; }
  const Usage& usage() const { return details_->usage; }
  /** The host function's exception, if that is what the script did not catch. */
  const std::exception_ptr& cause() const { return details_->cause; }
  /** It was not the sandbox's doing: the runtime was closed, or its supervisor died. */
  bool isRuntimeGone() const { return details_->isRuntimeGone; }
  /**
   * A copy of what the script threw, or undefined. An error is an object of its `name`, `message`, `stack`, own fields
   * and `cause`, without those that cannot cross.
   */
  const Value& thrown() const { return details_->thrown; }
  /** If the script has ended its sandbox with `process.exit`. */
  std::optional<int> exitCode() const { return details_->exitCode; }
  /** False if the sandbox can take further calls, as after an error or an interruption. */
  bool isSandboxClosed() const { return details_->isSandboxClosed; }
  /** The errno of a failed action on a sandbox's files, or zero. */
  int fileError() const { return details_->fileError; }

 private:
  /** Shared, so that copying the exception cannot throw. */
  std::shared_ptr<const Details> details_;
};

/** For a host function to throw if the script may know why. Any other exception is "host.NAME failed" there. */
class HostError : public std::runtime_error {
 public:
  /** `fields` become properties of the script's error. */
  explicit HostError(const std::string& message, const std::string& name = "HostError", Value::Object fields = {})
      : std::runtime_error(message), name_(name), fields_(std::move(fields)) {}

  const std::string& name() const { return name_.asString(); }
  const Value::Object& fields() const { return fields_.as<Value::Object>(); }

 private:
  /** Values, so that copying the exception cannot throw. */
  Value name_;
  Value fields_;
};

}  // namespace bulkhead::inline client
#pragma GCC visibility pop
