#include "worker/context_process.h"

#include <unistd.h>

#include "js-api/errors/errors.h"
#include "js-api/global/locale.h"
#include "js-api/hosted/guest.h"
#include "js-api/libnode/glibc.h"
#include "js-api/real_node.h"
#include "worker/interrupts.h"
#include "worker/rehearsal.h"

namespace bulkhead {

ContextProcess::ContextProcess(Engine& engine, Birth birth)
    : engine_(engine),
      vitals_(ipc::Mapping::shared(birth.vitals, sizeof(ipc::Vitals))),
      link_(kj::mv(birth.socket), vitals()),
      sharedMemory_(link_, [this](size_t bytes) { engine_.meter.expect(bytes); }),
      ports_(link_, sharedMemory_),
      budget_(engine, link_, ports_, [this] { engine_.isolate()->RequestInterrupt(onInterrupt, this); }) {
  engine.realm().attach(*this);
  birth.vitals = nullptr;
  begin(birth.kind);
}

ContextProcess::~ContextProcess() noexcept = default;

void ContextProcess::begin(ipc::ForkKind kind) {
  kind_ = kind;
  engine_.meter.attach(budget_, vitals());
  output_ = std::make_unique<OutputWriter>(link_);
  loop_ = std::make_unique<EventLoop>(engine_, *this, budget_);
  interrupts::aimAt({.isWanted = hasUrgentRequests, .serve = onInterrupt, .data = this, .wake = loop_->waker()});
}

std::pair<JobAnswer, std::vector<kj::AutoCloseFd>> ContextProcess::awaitJob() {
  auto [answer, channel] = link_.callForDescriptors(link_.supervisor().readyRequest(ipc::sizeHint()));
  // A request signal that came before there was anything to aim it at.
  if (hasUrgentRequests(this)) engine_.isolate()->RequestInterrupt(onInterrupt, this);
  const auto job = answer.getJob();
  engine_.stack.resize(realm(), job.getStackBytes());
  js::setTimeZone(engine_.isolate(),
                  job.hasTimeZone() ? std::optional(ipc::toString(job.getTimeZone())) : std::nullopt);
  js::setLocale(engine_.isolate(), job.hasLocale() ? std::optional(ipc::toString(job.getLocale())) : std::nullopt);
  if (realm().node != nullptr) realm().node->takeJob(job);
  return {kj::mv(answer), kj::mv(channel)};
}

void ContextProcess::forkFromHere(kj::AutoCloseFd socket) {
  interrupts::standDown();
  EventLoop::leave(std::move(loop_));
  // Closes a pipe that libuv keeps for signal handles, of which we have none.
  uv_library_shutdown();
  ports_.closeDoorbells();
  link_.hangUp();
  vitals_.replaceWithZeros();
  plugHeapGaps();

  Birth birth = serveForks(kj::mv(socket));
  vitals_.replaceWith(birth.vitals);
  birth.vitals = nullptr;
  link_.connect(kj::mv(birth.socket));
  ports_.openDoorbells();
  begin(birth.kind);
}

void ContextProcess::exit(int code, std::string_view error) {
  vitals().setLastWords(error);
  vitals().exitCode = code;
  vitals().ending = ipc::Vitals::kExited;
  _exit(0);
}

void ContextProcess::serveRequests() {
  if (vitals().take(ipc::Vitals::kLeaveStack)) budget_.exitWithStack();
  if (vitals().take(ipc::Vitals::kCollect)) budget_.collectAndTell();
  if (vitals().take(ipc::Vitals::kShowStack)) vitals().showStack(js::currentStack(engine_.isolate()));
  if (agent_) agent_->serve();
  if (vitals().take(ipc::Vitals::kCheckCalls) || isChasing_) checkCalls();
}

void ContextProcess::checkCalls() {
  constexpr std::chrono::microseconds kChase{50};
  const bool chases = guest_ != nullptr && guest_->checkCalls();
  if (std::exchange(isChasing_, chases) != chases) interrupts::repeat(chases ? kChase : Duration());
}

void ContextProcess::onInterrupt(v8::Isolate* /*isolate*/, void* self) {
  static_cast<ContextProcess*>(self)->serveRequests();
}

bool ContextProcess::hasUrgentRequests(void* self) {
  auto& process = *static_cast<ContextProcess*>(self);
  return (process.vitals().requests & ipc::Vitals::kUrgent) != 0 || process.isChasing_ ||
         (process.agent_ && process.agent_->wantsInterrupt());
}

}  // namespace bulkhead
