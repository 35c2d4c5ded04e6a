#include "worker/context.h"

#include <unistd.h>

#include "js-api/errors/errors.h"
#include "js-api/global/job.h"
#include "js-api/global/locale.h"
#include "js-api/hosted/guest.h"
#include "js-api/trace/recorder.h"
#include "worker/interrupts.h"
#include "worker/rehearsal.h"
#include "worker/sandbox/seal.h"

namespace bulkhead {

Context::Context(Engine& engine, Birth birth)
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

Context::~Context() noexcept = default;

void Context::begin(ipc::ForkKind kind) {
  kind_ = kind;
  engine_.meter.attach(budget_, vitals());
  output_ = std::make_unique<OutputWriter>(link_);
  loop_ = std::make_unique<EventLoop>(engine_, *this, budget_);
  interrupts::aimAt({.isWanted = hasUrgentRequests, .serve = onInterrupt, .data = this, .wake = loop_->waker()});
}

void Context::run() {
  while (true) {
    if (kind_ != ipc::ForkKind::kTemplate) sandbox::sealContext();
    if (kind_ == ipc::ForkKind::kSpare) guest_ ? guest_->rehearse() : rehearse(engine_.realm());
    takeJob();
    forkFromHere(serveHost());
  }
}

void Context::takeJob() {
  js::Realm& realm = engine_.realm();
  auto [answer, channel] = link_.callForDescriptors(link_.supervisor().readyRequest(ipc::sizeHint()));
  // A request signal that came before there was anything to aim it at.
  if (hasUrgentRequests(this)) engine_.isolate()->RequestInterrupt(onInterrupt, this);
  const auto job = answer.getJob();
  js::setTimeZone(engine_.isolate(),
                  job.hasTimeZone() ? std::optional(ipc::toString(job.getTimeZone())) : std::nullopt);
  js::setLocale(engine_.isolate(), job.hasLocale() ? std::optional(ipc::toString(job.getLocale())) : std::nullopt);
  if (answer.getJob().getRole() < wire::Role::SANDBOX) {
    vitals().pulse.wake();
    if (answer.getJob().getIsTraced()) js::Recorder::install(realm);
    if (answer.getJob().getIsInspected()) agent_ = Agent::create(realm, answer.getJob());
    js::startJob(realm, kj::mv(answer));
    loop_->run();
    realm.finish();
  }
  if (!guest_) {
    realm.timeOrigin = Clock::now();
    guest_ = std::make_unique<js::Guest>(realm);
  }
  guest_->connect({ipc::Channel::Side::kSandbox, channel.at(0), kj::mv(channel.at(1))}, answer.getJob());
}

kj::AutoCloseFd Context::serveHost() {
  const std::function<void()> catchUp = [this] { loop_->catchUp(); };
  while (true) {
    if (!guest_->beginCall(catchUp)) {
      if (auto socket = askToFreeze(); socket != nullptr) return socket;
    }
    while (!guest_->tryAnswer()) {
      if (!loop_->turn()) guest_->failAsStalled();
    }
  }
}

kj::AutoCloseFd Context::askToFreeze() {
  const auto refuse = [&](const std::string& what) {
    guest_->reject({.name = "Error", .message = "A template's setup may leave nothing open, and it has left " + what});
    return nullptr;
  };
  if (loop_->hasOtherHandles()) return refuse("a socket");
  if (guest_->hasBeenCalled()) rehearseIntl(engine_.realm());
  for (int i = 0; i < kRehearsalsBeforeForks; i++) guest_->rehearse();
  // Garbage would be collected by each fork anew, which would come to own the pages that this moves.
  budget_.collect();
  auto [answer, socket] = link_.callForDescriptors(link_.supervisor().freezeRequest(ipc::sizeHint()));
  if (!answer.hasFailure()) return kj::mv(socket.at(0));
  return refuse(ipc::toString(answer.getFailure().getReason()));
}

void Context::forkFromHere(kj::AutoCloseFd socket) {
  interrupts::standDown();
  loop_.reset();
  // Closes a pipe that libuv keeps for signal handles, of which we have none.
  uv_library_shutdown();
  ports_.closeDoorbells();
  guest_->hangUp();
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

void Context::exit(int code, std::string_view error) {
  vitals().setLastWords(error);
  vitals().exitCode = code;
  vitals().ending = ipc::Vitals::kExited;
  _exit(0);
}

void Context::serveRequests() {
  if (vitals().take(ipc::Vitals::kLeaveStack)) budget_.exitWithStack();
  if (vitals().take(ipc::Vitals::kCollect)) budget_.collectAndTell();
  if (vitals().take(ipc::Vitals::kShowStack)) vitals().showStack(js::currentStack(engine_.isolate()));
  if (agent_) agent_->serve();
}

void Context::onInterrupt(v8::Isolate* /*isolate*/, void* self) { static_cast<Context*>(self)->serveRequests(); }

bool Context::hasUrgentRequests(void* self) {
  auto& context = *static_cast<Context*>(self);
  return (context.vitals().requests & ipc::Vitals::kUrgent) != 0 ||
         (context.agent_ && context.agent_->wantsInterrupt());
}

}  // namespace bulkhead
