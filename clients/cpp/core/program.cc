#include "clients/cpp/core/program.h"

#include "ipc/embedding/file_list.h"

namespace bulkhead::core {
namespace {

/** Throws std::exception. */
Files filesIn(int memory) {
  const std::string list = contentsOf(memory);
  const std::vector<ipc::ListedFile> listed = ipc::parseFileList(list).value();
  Files files;
  for (const auto& [name, contents] : listed) files.emplace(name, contents);
  return files;
}

}  // namespace

void Program::run(const ExecOptions& options, Done<ExecResult> done, const Blocking* blocking) {
  open([this, done = std::move(done)](Result<void>&&) mutable { done(takeResult()); }, blocking,
       [&] {
         const Lock lock(mutex_);
         if (admit())
           hub_->send(request::exec(*id_, spec_, std::move(fileList_), options.source, options.input, hasChannel()));
       });
}

void Program::onEvent(Event& event) {
  if (const auto* output = std::get_if<Event::Output>(&event.what)) {
    (output->isError ? result_.err : result_.out).append(output->text);
    return;
  }
  if (ending_ && !event.descriptors.empty()) files_ = kj::mv(event.descriptors[0]);
  HostedSandbox::onEvent(event);
}

Result<ExecResult> Program::takeResult() {
  const Lock lock(mutex_);
  work_.reset();
  if (openingFailure_) return std::unexpected(*openingFailure_);
  const CallFailure& failure = ending_->failure;
  const bool wasCancelled = stop_ && failure.reason == Reason::kTerminated;
  if (!ending_->hasRun && !wasCancelled) return std::unexpected(failure);
  static_cast<Outcome&>(result_) = {failure.usage, failure.reason};
  // That of any stop, as on the command line.
  result_.exitCode = ending_->hasRun ? ending_->exitCode : 3;
  result_.error = failure.message;
  try {
    if (spec_.hasFiles) result_.files = ending_->hasRun ? filesIn(std::exchange(files_, nullptr)) : Files();
  } catch (const std::exception& error) {
    return std::unexpected(
        CallFailure{.reason = Reason::kOverloaded,
                    .message = std::string("the host cannot take a program's files: ") + error.what()});
  }
  return std::move(result_);
}

}  // namespace bulkhead::core
