#include "supervisor/front/monitor/monitor.h"

#include <capnp/serialize.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <kj/debug.h>

#include "ipc/base/packet_socket.h"
#include "ipc/base/unix_socket.h"
#include "ipc/monitor/monitor.capnp.h"
#include "supervisor/front/monitor/condition.h"
#include "supervisor/front/monitor/sockets.h"
#include "supervisor/tabs/context.h"
#include "supervisor/tabs/supervisor.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;
using Observer = kj::UnixEventPort::FdObserver;
using wire::monitor::Answer;
using wire::monitor::Question;

/** By then the loop has nothing to do but wait for the zygote, and no script can have said that it runs. */
constexpr auto kOpeningDelay = 3ms;
/** More wait in the kernel's queue. */
constexpr size_t kMaxWatchers = 64;
constexpr auto kAcceptRetry = 50 * kj::MILLISECONDS;
/** Limits wait while a page is made. With the longest names it still fits a socket's default buffer. */
constexpr size_t kPageContexts = 64;
constexpr size_t kMaxNameBytes = 1024;

capnp::Data::Reader toData(std::string_view text) { return {asBytes(text).data(), text.size()}; }

void describe(Context& context, wire::monitor::Context::Builder out) {
  const Condition condition = conditionOf(context);
  out.setNumber(context.id());
  out.setOwner(context.isTab() ? 0 : context.owner()->id());
  out.setScript(toData(std::string_view(context.script().path).substr(0, kMaxNameBytes)));
  out.setName(toData(std::string_view(context.script().label).substr(0, kMaxNameBytes)));
  out.setState(std::string(nameOf(condition.state)));
  out.setLasted(condition.lasted.count());
  out.setLoopDelay(condition.loopDelay.count());
  out.setUnreadMessages(condition.unreadMessages);
  out.setBytes(context.memory().bytes());
  out.setLimitBytes(context.limits().amount(Limit::kMemory).value_or(0));
  if (const Process* process = context.process()) {
    out.setPid(process->pid());
    out.setCpu(process->cpuTime().count());
    out.setWall((Clock::now() - context.startedAt()).count());
  }
}

}  // namespace

class Monitor::Server final : kj::TaskSet::ErrorHandler {
 public:
  explicit Server(Supervisor& supervisor)
      : supervisor_(supervisor), observer_(supervisor.events(), listener_.fd(), Observer::OBSERVE_READ) {
    holdReserve();
    tasks_.add(accept());
  }

  ~Server() noexcept = default;
  KJ_DISALLOW_COPY_AND_MOVE(Server);

 private:
  struct Watcher {
    Watcher(kj::UnixEventPort& events, kj::AutoCloseFd fd, pid_t pid)
        : socket(kj::mv(fd), monitor::kMaxPacketBytes),
          observer(events, socket.descriptor(), Observer::OBSERVE_READ),
          pid(pid) {}

    ipc::PacketSocket socket;
    Observer observer;
    pid_t pid;
  };

  /** A watcher that leaves, sends nonsense or does not read just loses its connection. */
  void taskFailed(kj::Exception&& /*failure*/) override {}

  void holdReserve() {
    if (reserve_ == nullptr) reserve_ = kj::AutoCloseFd(fcntl(listener_.fd(), F_DUPFD_CLOEXEC, 0));
  }

  /** Lets the loop see to its timers and contexts first. */
  kj::Promise<void> yield() { return supervisor_.timer().afterDelay(0 * kj::NANOSECONDS); }

  kj::Promise<void> accept() {
    return acceptOne().then([this] { return accept(); });
  }

  /** Resolves when it is time to try again. */
  kj::Promise<void> acceptOne() {
    if (watchers_ == kMaxWatchers) return supervisor_.timer().afterDelay(kAcceptRetry);
    reserve_ = nullptr;
    kj::AutoCloseFd socket(accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    const int error = errno;
    holdReserve();
    if (socket == nullptr) {
      return error == EAGAIN ? observer_.whenBecomesReadable() : supervisor_.timer().afterDelay(kAcceptRetry);
    }
    if (const auto pid = ipc::peerOf(socket)) {
      watchers_++;
      auto served = kj::evalNow([&] {
        auto watcher = kj::heap<Watcher>(supervisor_.events(), kj::mv(socket), *pid);
        auto serving = serve(*watcher);
        return serving.attach(kj::mv(watcher));
      });
      tasks_.add(served.catch_([this](kj::Exception&& /*left*/) {
        watchers_--;
        holdReserve();
      }));
    }
    return yield();
  }

  /** Ends only by throwing. */
  kj::Promise<void> serve(Watcher& watcher) {
    auto packet = watcher.socket.receive();
    auto done =
        !packet ? watcher.observer.whenBecomesReadable() : answer(watcher, packet->message->getRoot<Question>());
    return done.then([this, &watcher] { return serve(watcher); });
  }

  kj::Promise<void> answer(Watcher& watcher, Question::Reader question) {
    if (question.isList()) return reply(watcher, [&](Answer::Builder out) { list(question.getContext(), out); });
    Context* context = supervisor_.find(question.getContext());
    if (context == nullptr || context->isStopping()) {
      return reply(watcher, [](Answer::Builder out) { out.setNoSuchContext(); });
    }
    if (question.isStack()) {
      return context->askForStack().then([this, &watcher](std::optional<std::string> stack) {
        return reply(watcher, [&](Answer::Builder out) { stack ? out.setStack(toData(*stack)) : out.setNoStack(); });
      });
    }
    if (!question.isKill()) return KJ_EXCEPTION(UNIMPLEMENTED, "an unknown question");
    context->stop(Reason::kTerminated,
                  fmt::format("`{:.40}` in process {} asked for it", question.getKill().cStr(), watcher.pid),
                  /*wantStack=*/true);
    return reply(watcher, [](Answer::Builder out) { out.setKilled(); });
  }

  kj::Promise<void> reply(Watcher& watcher, const std::function<void(Answer::Builder)>& fill) {
    capnp::MallocMessageBuilder message;
    fill(message.initRoot<Answer>());
    watcher.socket.send(capnp::messageToFlatArray(message));
    if (watcher.socket.unsentBytes() > 0) return KJ_EXCEPTION(DISCONNECTED, "it has left earlier answers unread");
    return yield();
  }

  void list(uint64_t first, Answer::Builder out) const {
    std::vector<Context*> live;
    auto next = supervisor_.contexts().lower_bound(first);
    for (; next != supervisor_.contexts().end() && live.size() < kPageContexts; ++next) {
      if (!next->second->isStopping()) live.push_back(next->second);
    }
    auto page = out.initPage();
    page.setNext(next == supervisor_.contexts().end() ? 0 : next->first);
    auto described = page.initContexts(live.size());
    for (size_t i = 0; i < live.size(); i++) describe(*live[i], described[i]);
  }

  Supervisor& supervisor_;
  monitor::Listener listener_;
  Observer observer_;
  /** Makes room for one watcher when contexts have taken every descriptor, which is when a kill is needed most. */
  kj::AutoCloseFd reserve_;
  size_t watchers_ = 0;
  kj::TaskSet tasks_{*this};
};

Monitor::Monitor(Supervisor& supervisor)
    : open_(supervisor.timer(), [this, &supervisor] {
        std::ignore = kj::runCatchingExceptions([&] { server_ = std::make_unique<Server>(supervisor); });
      }) {
  open_.setIn(kOpeningDelay);
}

Monitor::~Monitor() = default;

}  // namespace bulkhead
