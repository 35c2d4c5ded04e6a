#include "clients/python/native/operation.h"

#include "clients/python/native/values.h"

namespace bulkhead::python {

nb::object currentException() {
  try {
    throw;
  } catch (const nb::python_error& error) {
    // Before Python 3.12, what C code raises is only a type and its arguments until something catches it.
    PyObject* type = error.type().inc_ref().ptr();
    PyObject* value = error.value().inc_ref().ptr();
    PyObject* traceback = error.traceback().release().ptr();
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback != nullptr) PyException_SetTraceback(value, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return nb::steal(value);
  } catch (const std::bad_alloc&) {
    return nb::handle(PyExc_MemoryError)();
  } catch (const std::exception& error) {
    return nb::handle(PyExc_RuntimeError)(toStr(error.what()));
  }
}

void raise(nb::handle exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  nb::raise_python_error();
}

namespace {

/** The library's own messages name a limit as `limits.cpuMs`, and this makes that `limits.cpu_ms`. */
std::string withPythonNames(std::string message) {
  constexpr std::string_view kPrefix = "limits.";
  for (size_t at = message.find(kPrefix); at != std::string::npos; at = message.find(kPrefix, at)) {
    for (at += kPrefix.size(); std::isalpha(static_cast<uint8_t>(message[at])) != 0; at++) {
      if (std::isupper(message[at]) != 0) message.replace(at, 1, {'_', static_cast<char>(std::tolower(message[at]))});
    }
  }
  return message;
}

nb::object messageOf(Reason reason, const std::string& text) {
  // A script's message stays as it is, and could be huge.
  return toStr(reason == Reason::kError || text.size() > kKiB ? text : withPythonNames(text));
}

}  // namespace

nb::object valueError(const std::string& message) {
  return nb::handle(PyExc_ValueError)(toStr(withPythonNames(message)));
}

nb::object toPython(const Usage& usage) { return invoke(package().Usage, usage.cpuMs, usage.wallMs, usage.peakBytes); }

nb::object toPython(const Outcome& outcome) {
  return invoke(package().Outcome, outcome.cpuMs, outcome.wallMs, outcome.peakBytes, toStr(toString(outcome.reason)));
}

nb::object toPython(const ExecResult& result) {
  nb::object files = nb::none();
  if (result.files) {
    files = nb::dict();
    for (const auto& [name, contents] : *result.files) files[toStr(name)] = toBytes(contents);
  }
  return invoke(package().ExecResult, result.cpuMs, result.wallMs, result.peakBytes, toStr(toString(result.reason)),
                result.exitCode, result.error.empty() ? nb::none() : messageOf(result.reason, result.error),
                toBytes(result.out), toBytes(result.err), files);
}

nb::object toPython(const Stats& stats) {
  const nb::dict stops;
  for (const auto& [reason, count] : stats.stops) stops[toStr(toString(reason))] = count;
  return invoke(package().Stats, stats.sandboxes, stats.queued, stats.calls, stats.openCalls, stops, stats.memoryBytes);
}

nb::object toPython(const core::CallFailure& failure) {
  if (failure.fileError != 0) return nb::handle(PyExc_OSError)(failure.fileError, toStr(failure.message));
  nb::list logs;
  for (const Log& log : failure.logs) logs.append(invoke(package().Log, toStr(log.level), toStr(log.text)));
  nb::object error =
      invoke(package().SandboxError, messageOf(failure.reason, failure.message), toStr(toString(failure.reason)),
             toStr(failure.name), toStr(failure.stack), logs, toPython(failure.usage), failure.isRuntimeGone);
  error.attr("is_sandbox_closed") = failure.isSandboxClosed;
  if (failure.exitCode) error.attr("exit_code") = *failure.exitCode;
  try {
    if (!failure.thrown.empty()) invoke(error.attr("_unpack_thrown"), decodeThrown(failure.thrown));
  } catch (const clone::CloneFault&) {
    // Its fields are too much for Python, which must not hide the rest.
    error.attr("thrown") =
        invoke(package().makeError, toStr(failure.message), toStr(failure.name), toStr(failure.stack));
  }
  if (failure.cause) error.attr("__cause__") = nb::handle(static_cast<PyObject*>(failure.cause.get()));
  return error;
}

void Visit::keep(nb::object exception) {
  if (current_ == nullptr) {
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
    return PyErr_WriteUnraisable(nullptr);
  }
  if (!current_->raised_.is_valid()) current_->raised_ = std::move(exception);
  current_->stop_.request_stop();
}

bool Visit::isInterrupted() {
  callBack([] {
    if (PyErr_CheckSignals() != 0) nb::raise_python_error();
  });
  return raised_.is_valid();
}

void Visit::raiseIfInterrupted() const {
  if (raised_.is_valid()) raise(raised_);
}

}  // namespace bulkhead::python
