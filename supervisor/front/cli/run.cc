#include "supervisor/front/cli/run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "supervisor/front/cli/capture.h"
#include "supervisor/front/cli/console.h"
#include "supervisor/front/cli/input.h"
#include "supervisor/front/cli/printer.h"
#include "supervisor/front/cli/progress.h"
#include "supervisor/front/cli/report.h"
#include "supervisor/front/cli/scripts.h"
#include "supervisor/front/debugging/context_debugging.h"
#include "supervisor/front/inspector/inspector.h"
#include "supervisor/front/monitor/monitor.h"
#include "supervisor/front/trace/tracer.h"
#include "supervisor/services/grants/file_ending.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr size_t kDefaultJobs = 256;
/** With fewer tabs, a zygote's preparations for reading would take longer than they save. */
constexpr size_t kManyReaders = 8;
/** After Ctrl-C, the last output waits this long for a reader that takes nothing. Docker waits twice as long. */
constexpr auto kLastOutputGrace = 5s;

/** Runs each script of one command with each input, `--jobs` at a time. */
class Batch {
 public:
  Batch(Supervisor& supervisor, const RunCommand& command, std::vector<Entrant> entrants, std::vector<Input> inputs,
        int report, int trace)
      : supervisor_(supervisor),
        command_(command),
        entrants_(std::move(entrants)),
        inputs_(std::move(inputs)),
        report_(report),
        jobs_(command.jobs.value_or(kDefaultJobs)),
        progress_(supervisor.timer(), printer_, tabs_),
        startMore_(supervisor.timer(), [this] { startMore(); }),
        giveUp_(supervisor.timer(), [this] { giveUpUnlessRead(); }) {
    sharedOrigin_->isShared = true;
    if (report >= 0 && !isReportOnStdout_ && !areOneFile(report, STDERR_FILENO)) reportPrinter_.emplace();
    if (const auto& inspect = command.inspect) {
      inspector_ = std::make_unique<Inspector>(supervisor.events(), inspect->port, inspect->breaks,
                                               [this](const std::string& line) {
                                                 if (!printer_.isFull()) Console(printer_, "").complain(line);
                                               });
    }
    if (trace >= 0) {
      tracer_ = std::make_unique<Tracer>(supervisor, trace, TraceForm::of(command.trace), command.sameOrigin);
    }
    if (!command.inputs.empty() && tabs_ >= kManyReaders) supervisor.spares(command.kind).expectReaders();
    supervisor.signals().onInterrupt = [this](int signal) { interrupt(signal); };
  }

  ~Batch() { supervisor_.signals().onInterrupt = nullptr; }
  KJ_DISALLOW_COPY_AND_MOVE(Batch);

  void run(kj::WaitScope& waitScope, kj::Promise<std::string> inputFailed) {
    const auto lostInput = inputFailed.then([this](const std::string& why) { stopAll(why); }).eagerlyEvaluate(nullptr);
    auto failed = printer_.whenFailed();
    if (reportPrinter_) failed = failed.exclusiveJoin(reportPrinter_->whenFailed());
    const auto failures =
        failed.then([this](Printer::Failure failure) { onWriteFailed(failure); }).eagerlyEvaluate(nullptr);
    startMore();
    done_.promise.wait(waitScope);
    supervisor_.killSpares();
    if (tracer_) onTraceClosed(tracer_->close().wait(waitScope));
    if (signal_ != SIGPIPE) progress_.summarize(report_ >= 0);
    if (reportPrinter_) reportPrinter_->whenEmpty().wait(waitScope);
    printer_.whenEmpty().wait(waitScope);
    waitScope.poll();
  }

  int status() const { return supervisor_.spares(command_.kind).isBroken() ? kNothingRan : status_; }
  /** The signal that cut the run short, or zero. */
  int signal() const { return signal_; }

 private:
  struct Running {
    std::unique_ptr<Console> console;
    std::optional<Capture> capture;
    std::unique_ptr<Tab> tab;
  };

  const Entrant& entrantAt(size_t index) const { return entrants_[index / inputs_.size()]; }
  const Input& inputAt(size_t index) const { return inputs_[index % inputs_.size()]; }
  Printer& reportPrinter() { return reportPrinter_ ? *reportPrinter_ : printer_; }

  void startMore() {
    // What the tabs have printed would pile up in front of a slow reader.
    if (command_.captures && next_ < tabs_ && reportPrinter().isFull()) {
      roomInReport_ = reportPrinter().whenRoom().then([this] { startMore_.setNow(); }).eagerlyEvaluate(nullptr);
      return;
    }
    while (next_ < tabs_ && running_.size() < jobs_) start(next_++);
    if (running_.empty()) done_.fulfiller->fulfill();
  }

  void start(size_t index) {
    const Entrant& entrant = entrantAt(index);
    Script script = entrant.script;
    if (inputs_.size() > 1) script.label += " < " + inputAt(index).name.value_or("");
    progress_.onStart();
    const bool several = tabs_ > 1;
    const bool isPrinted = !command_.captures;
    auto& running = running_[index] = std::make_unique<Running>();
    running->console =
        std::make_unique<Console>(printer_, several ? fmt::format("[{}] ", script.label) : "", command_.allowsTerminal);
    OutputSink& sink = isPrinted ? static_cast<OutputSink&>(*running->console) : running->capture.emplace();
    Tab::Spec spec{.script = std::move(script),
                   .kind = command_.kind,
                   .limits = command_.limits,
                   .permissions = entrant.permissions,
                   .input = inputAt(index).copy(),
                   .wholeLines = several && isPrinted,
                   .isCaptured = command_.captures,
                   .origin = command_.sameOrigin ? sharedOrigin_ : std::make_shared<Origin>(),
                   .cwd = cwd_,
                   .args = command_.args,
                   .colorOut = isPrinted && Console::wantsColor(ipc::Stream::kOut),
                   .colorErr = isPrinted && Console::wantsColor(ipc::Stream::kErr)};
    if (command_.allowsTerminal) spec.terminal = Console::measureTerminal();
    if (tracer_ || inspector_) {
      spec.debug = [this](Context& context) { return debugContext(context, tracer_.get(), inspector_.get()); };
    }
    if (inspector_) spec.debuggerPort = inspector_->port();
    running->tab = std::make_unique<Tab>(supervisor_, std::move(spec), sink,
                                         [this, index](const Outcome& outcome) { onEnd(index, outcome); });
    if (running->capture) running->capture->chargeTo(running->tab->root().memory().account());
  }

  void report(size_t index, Running& ended, const Outcome& outcome) {
    if (isReportOnStdout_) ended.console->endLine(ipc::Stream::kOut);
    ReportLine line{.script = entrantAt(index).script.label, .input = inputAt(index).name, .outcome = outcome};
    if (!ended.capture) return reportPrinter().write(report_, line.toText());
    const size_t bytes = sizeof line + line.printed.emplace(ended.capture->take()).bytes();
    reportPrinter().write(report_, bytes, [line = std::move(line)] { return line.toText(); });
  }

  void onEnd(size_t index, const Outcome& outcome) {
    auto ended = std::move(running_.extract(index).mapped());
    const std::string& label = ended->tab->spec().script.label;
    if (const std::string complaint = complaintAbout(label, outcome); !complaint.empty()) {
      ended->console->complain(complaint);
    }
    if (report_ >= 0) report(index, *ended, outcome);
    progress_.onEnd(outcome.reason);
    // An exit code is cut to its last byte, which must not make a failure look like success.
    const bool passesThrough = tabs_ == 1 && outcome.exitCode % 256 != 0;
    status_ = std::max(status_, outcome.reason == Reason::kError && !passesThrough ? 1 : outcome.exitCode & 0xff);
    if (supervisor_.spares(command_.kind).isBroken()) next_ = tabs_;
    supervisor_.destroyLater(std::move(ended));
    startMore_.setNow();
  }

  void stopAll(const std::string& why, bool wantStacks = false) {
    next_ = tabs_;
    progress_.hide();
    for (const auto& [index, running] : running_) running->tab->root().stop(Reason::kTerminated, why, wantStacks);
    startMore_.setNow();
  }

  void interrupt(int signal) {
    if (std::exchange(signal_, signal) != 0) dieBy(signal);
    // A trace shows the line in which each was stopped.
    stopAll(signal == SIGINT ? "the run was interrupted" : "the run was told to end", tracer_ != nullptr);
    printer_.neverFill();
    giveUpUnlessRead();
  }

  void giveUpUnlessRead() {
    const size_t written = printer_.bytesWritten();
    if (std::exchange(writtenAtLastLook_, written) == written) dieBy(signal_);
    giveUp_.setIn(kLastOutputGrace + running_.size() * 10ms);
  }

  void onWriteFailed(Printer::Failure failure) {
    stopAll("");
    if (areOneFile(failure.fd, STDOUT_FILENO) && failure.error == EPIPE) {
      signal_ = SIGPIPE;
      return;
    }
    complainOfWrite(failure.fd == report_ ? "the report" : "to stdout", failure.error);
  }

  void onTraceClosed(int error) {
    if (error != 0) return complainOfWrite("the trace", error);
    // That is a stream, which the line could end up in.
    if (command_.trace == "-" || command_.trace.starts_with("/dev/")) return;
    progress_.hide();
    Console(printer_, "").complain("bulkhead: wrote the trace to " + command_.trace);
  }

  void complainOfWrite(std::string_view what, int error) {
    status_ = std::max(status_, 1);
    printer_.write(STDERR_FILENO,
                   fmt::format("bulkhead: cannot write {}: {}\n", what, std::generic_category().message(error)));
  }

  Supervisor& supervisor_;
  const RunCommand& command_;
  std::vector<Entrant> entrants_;
  std::vector<Input> inputs_;
  size_t tabs_ = command_.tabCount();
  int report_;
  bool isReportOnStdout_ = areOneFile(report_, STDOUT_FILENO);
  size_t jobs_;
  std::string cwd_ = std::filesystem::current_path();
  std::shared_ptr<Origin> sharedOrigin_ = std::make_shared<Origin>();
  Printer printer_;
  /** So that the report does not wait for the reader of stdout. */
  std::optional<Printer> reportPrinter_;
  std::optional<size_t> writtenAtLastLook_;
  std::unique_ptr<Tracer> tracer_;
  std::unique_ptr<Inspector> inspector_;
  Progress progress_;
  size_t next_ = 0;
  std::unordered_map<size_t, std::unique_ptr<Running>> running_;
  int status_ = 0;
  int signal_ = 0;
  kj::PromiseFulfillerPair<void> done_ = kj::newPromiseAndFulfiller<void>();
  kj::Maybe<kj::Promise<void>> roomInReport_;
  Alarm startMore_;
  Alarm giveUp_;
};

/** The file of `--report` or `--trace`. */
kj::AutoCloseFd openResult(std::string_view option, const std::string& path, int flags, const RunCommand& command) {
  if (path.empty()) return nullptr;
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) {
    const auto isIt = [&](const std::string& other) { return std::filesystem::equivalent(path, other, ignored); };
    // If its own file has been left out, the option takes the first script of a pattern.
    if (hasCodeEnding(path) || std::ranges::any_of(command.files, isIt)) {
      throw std::runtime_error(fmt::format("--{} would overwrite the script {}. Name a file for it", option, path));
    }
    if (std::ranges::any_of(command.inputs, isIt)) {
      throw std::runtime_error(fmt::format("--{} would overwrite the input {}", option, path));
    }
  }
  const std::string failure = fmt::format("cannot write the {} to {}", option, path);
  // Opened anew, a redirected stdout would be emptied, and then written at two offsets.
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (path == "-" || std::filesystem::equivalent(path, fmt::format("/proc/self/fd/{}", fd), ignored)) {
      return kj::AutoCloseFd(checked(fcntl(fd, F_DUPFD_CLOEXEC, 0), failure.c_str()));
    }
  }
  return kj::AutoCloseFd(
      checked(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | flags, 0666), failure.c_str()));
}

}  // namespace

int run(const RunCommand& command) {
  auto entrants = findScripts(command);
  SupervisorLoop events;
  auto [inputFailed, failInput] = kj::newPromiseAndCrossThreadFulfiller<std::string>();
  auto inputs = findInputs(command, [fail = std::make_shared<decltype(failInput)>(kj::mv(failInput))](std::string why) {
    (*fail)->fulfill(std::move(why));
  });
  const kj::AutoCloseFd report = openResult("report", command.report, O_APPEND, command);
  const kj::AutoCloseFd trace = openResult("trace", command.trace, 0, command);
  preferLowLatency();
  // Under `ulimit -f`, a script's write must fail, and not end the run.
  std::signal(SIGXFSZ, SIG_IGN);

  int signal = 0;
  int status = 0;
  {
    Supervisor supervisor(events, workerProgram(), command.kind);
    const Monitor monitor(supervisor);
    Batch batch(supervisor, command, std::move(entrants), std::move(inputs), report, trace);
    batch.run(events.waitScope(), kj::mv(inputFailed));
    signal = batch.signal();
    status = batch.status();
  }
  if (signal != 0) dieBy(signal);
  return status;
}

}  // namespace bulkhead
