#include "supervisor/front/cli/run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "supervisor/base/terminal.h"
#include "supervisor/front/cli/input.h"
#include "supervisor/front/cli/printer.h"
#include "supervisor/front/cli/progress.h"
#include "supervisor/front/cli/report.h"
#include "supervisor/front/cli/scripts.h"
#include "supervisor/front/debugging/context_debugging.h"
#include "supervisor/front/inspector/inspector.h"
#include "supervisor/front/monitor/monitor.h"
#include "supervisor/front/trace/tracer.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr size_t kDefaultJobs = 256;
/** After Ctrl-C, the last output waits this long for a reader that takes nothing. Docker waits twice as long. */
constexpr auto kLastOutputGrace = 5s;

bool areOneFile(int first, int second) {
  struct stat one{};
  struct stat other{};
  return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

/** The supervisor's stdout and stderr, as one tab writes to them. */
class Console final : public OutputSink {
 public:
  Console(Printer& printer, std::string prefix) : printer_(printer), prefix_(std::move(prefix)) {}

  static bool isTerminal(ipc::Stream stream) {
    static const std::array kIsTerminal{isatty(STDOUT_FILENO) != 0, isatty(STDERR_FILENO) != 0};
    return kIsTerminal[stream == ipc::Stream::kOut ? 0 : 1];
  }

  static bool wantsColor(ipc::Stream stream) {
    const char* noColor = std::getenv("NO_COLOR");
    return isTerminal(stream) && (noColor == nullptr || *noColor == '\0');
  }

  void write(ipc::Stream stream, std::string_view text) override {
    if (prefix_.empty()) return writeBare(stream, text);
    writeBare(stream, prefixLines(prefix_, text));
  }

  /** The supervisor's own word on the tab, on a line of its own. */
  void complain(const std::string& complaint) {
    writeBare(ipc::Stream::kErr, fmt::format("{}{}\n", isErrMidLine_ ? "\n" : "", complaint));
  }

  bool isFull() override { return printer_.isFull(); }
  kj::Promise<void> whenRoom() override { return printer_.whenRoom(); }

 private:
  static bool reachesErr(ipc::Stream stream) {
    static const bool kAreOneFile = areOneFile(STDOUT_FILENO, STDERR_FILENO);
    return stream == ipc::Stream::kErr || kAreOneFile;
  }

  void writeBare(ipc::Stream stream, std::string_view text) {
    if (!text.empty() && reachesErr(stream)) isErrMidLine_ = !text.ends_with('\n');
    const int fd = stream == ipc::Stream::kOut ? STDOUT_FILENO : STDERR_FILENO;
    if (isTerminal(stream)) return printer_.write(fd, escapeForTerminal(text));
    printer_.write(fd, text);
  }

  Printer& printer_;
  std::string prefix_;
  bool isErrMidLine_ = false;
};

/** Runs the scripts of one command, `--jobs` at a time. */
class Batch {
 public:
  Batch(Supervisor& supervisor, const RunCommand& command, std::vector<Entrant> entrants, Input input, int report,
        int trace)
      : supervisor_(supervisor),
        command_(command),
        entrants_(std::move(entrants)),
        input_(std::move(input)),
        report_(report),
        jobs_(command.jobs.value_or(kDefaultJobs)),
        progress_(supervisor.timer(), printer_, entrants_.size()),
        startMore_(supervisor.timer(), [this] { startMore(); }),
        giveUp_(supervisor.timer(), [this] { giveUpUnlessRead(); }) {
    if (report >= 0 && !areOneFile(report, STDOUT_FILENO) && !areOneFile(report, STDERR_FILENO))
      reportPrinter_.emplace();
    if (const auto& inspect = command.inspect) {
      inspector_ = std::make_unique<Inspector>(supervisor.events(), inspect->port, inspect->breaks,
                                               [this](const std::string& line) {
                                                 if (!printer_.isFull()) Console(printer_, "").complain(line);
                                               });
    }
    if (trace >= 0) tracer_ = std::make_unique<Tracer>(supervisor, trace, command.sameOrigin);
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
    if (const int error = tracer_ ? tracer_->close().wait(waitScope) : 0) complainOfWrite("the trace", error);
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
    std::unique_ptr<Tab> tab;
  };

  void startMore() {
    while (next_ < entrants_.size() && running_.size() < jobs_) start(next_++);
    if (running_.empty()) done_.fulfiller->fulfill();
  }

  void start(size_t index) {
    Entrant entrant = std::move(entrants_[index]);
    progress_.onStart();
    const bool several = entrants_.size() > 1;
    auto& running = running_[index] = std::make_unique<Running>();
    running->console = std::make_unique<Console>(printer_, several ? fmt::format("[{}] ", entrant.script.label) : "");
    Tab::Spec spec{.script = std::move(entrant.script),
                   .kind = command_.kind,
                   .limits = command_.limits,
                   .permissions = std::move(entrant.permissions),
                   .input = input_(),
                   .wholeLines = several,
                   .origin = command_.sameOrigin ? sharedOrigin_ : std::make_shared<Origin>(),
                   .cwd = cwd_,
                   .args = command_.args,
                   .colorOut = Console::wantsColor(ipc::Stream::kOut),
                   .colorErr = Console::wantsColor(ipc::Stream::kErr)};
    if (tracer_ || inspector_) {
      spec.debug = [this](Context& context) { return debugContext(context, tracer_.get(), inspector_.get()); };
    }
    if (inspector_) spec.debuggerPort = inspector_->port();
    running->tab = std::make_unique<Tab>(supervisor_, std::move(spec), *running->console,
                                         [this, index](const Outcome& outcome) { onEnd(index, outcome); });
  }

  void onEnd(size_t index, const Outcome& outcome) {
    auto ended = std::move(running_.extract(index).mapped());
    const std::string& label = ended->tab->spec().script.label;
    if (const std::string complaint = complaintAbout(label, outcome); !complaint.empty()) {
      ended->console->complain(complaint);
    }
    if (report_ >= 0) (reportPrinter_ ? *reportPrinter_ : printer_).write(report_, reportLine(label, outcome));
    progress_.onEnd(outcome.reason);
    // An exit code is cut to its last byte, which must not make a failure look like success.
    const bool passesThrough = entrants_.size() == 1 && outcome.exitCode % 256 != 0;
    status_ = std::max(status_, outcome.reason == Reason::kError && !passesThrough ? 1 : outcome.exitCode & 0xff);
    if (supervisor_.spares(command_.kind).isBroken()) next_ = entrants_.size();
    supervisor_.destroyLater(std::move(ended));
    startMore_.setNow();
  }

  void stopAll(const std::string& why) {
    next_ = entrants_.size();
    progress_.hide();
    for (const auto& [index, running] : running_) running->tab->root().stop(Reason::kTerminated, why);
  }

  void interrupt(int signal) {
    if (std::exchange(signal_, signal) != 0) dieBy(signal);
    stopAll(signal == SIGINT ? "the run was interrupted" : "the run was told to end");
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
    if (failure.fd == STDOUT_FILENO && failure.error == EPIPE) {
      signal_ = SIGPIPE;
      return;
    }
    complainOfWrite(failure.fd == report_ ? "the report" : "to stdout", failure.error);
  }

  void complainOfWrite(std::string_view what, int error) {
    status_ = std::max(status_, 1);
    printer_.write(STDERR_FILENO,
                   fmt::format("bulkhead: cannot write {}: {}\n", what, std::generic_category().message(error)));
  }

  Supervisor& supervisor_;
  const RunCommand& command_;
  std::vector<Entrant> entrants_;
  Input input_;
  int report_;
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
  Alarm startMore_;
  Alarm giveUp_;
};

/** The file of `--report` or `--trace`. */
kj::AutoCloseFd openResult(std::string_view option, const std::string& path, int flags,
                           const std::vector<Entrant>& entrants) {
  if (path.empty()) return nullptr;
  std::error_code ignored;
  if (entrants.front().permissions->imports.tabScripts->contains(std::filesystem::canonical(path, ignored))) {
    throw std::runtime_error(fmt::format("--{} would overwrite the script {}", option, path));
  }
  const std::string failure = fmt::format("cannot write the {} to {}", option, path);
  // Opened anew, a redirected stdout would be emptied, and then written at two offsets.
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (std::filesystem::equivalent(path, fmt::format("/proc/self/fd/{}", fd), ignored)) {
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
  Input input = findInput(command, [fail = std::make_shared<decltype(failInput)>(kj::mv(failInput))](std::string why) {
    (*fail)->fulfill(std::move(why));
  });
  const kj::AutoCloseFd report = openResult("report", command.report, O_APPEND, entrants);
  const kj::AutoCloseFd trace = openResult("trace", command.trace, 0, entrants);
  preferLowLatency();
  // Under `ulimit -f`, a script's write must fail, and not end the run.
  std::signal(SIGXFSZ, SIG_IGN);

  int signal = 0;
  int status = 0;
  {
    Supervisor supervisor(events, workerProgram(), command.kind);
    const Monitor monitor(supervisor);
    Batch batch(supervisor, command, std::move(entrants), std::move(input), report, trace);
    batch.run(events.waitScope(), kj::mv(inputFailed));
    signal = batch.signal();
    status = batch.status();
  }
  if (signal != 0) dieBy(signal);
  return status;
}

}  // namespace bulkhead
