#include "worker/inspector/agent.h"

#include <linux/futex.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <list>
#include <nlohmann/json.hpp>

#include "ipc/debugging/debugging.capnp.h"
#include "js-api/errors/errors.h"
#include "worker/inspector/conversation.h"
#include "worker/inspector/profiler.h"
#include "worker/inspector/script_url.h"
#include "worker/interrupts.h"

namespace bulkhead {
namespace {

using js::Call;
using js::Value;
using nlohmann::json;
using v8_inspector::StringView;

constexpr auto kNever = Clock::time_point::max();
constexpr auto kDeadlineCheck = std::chrono::milliseconds(10);

/** Any text, for as long as this lives. */
class WideText {
 public:
  WideText(v8::Isolate* isolate, Value text) : units_(text.As<v8::String>()->Length()) {
    text.As<v8::String>()->WriteV2(isolate, 0, units_.size(), units_.data());
  }

  StringView view() const { return {.is8Bit = false, .length = units_.size(), .characters = units_.data()}; }

 private:
  std::vector<uint16_t> units_;
};

/** Calls V8's console method and then ours. Being native, it leaves the script's frame on top for the first. */
void callBoth(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  v8::LocalVector<v8::Value> arguments(isolate);
  for (int i = 0; i < call.Length(); i++) arguments.push_back(call[i]);
  for (const Value method : js::elementsOf(isolate, call.Data())) {
    const auto result = method.As<v8::Function>()->Call(isolate->GetCurrentContext(), call.This(),
                                                        static_cast<int>(arguments.size()), arguments.data());
    if (result.IsEmpty()) return;
  }
}

Value newFunction(v8::Isolate* isolate, v8::FunctionCallback callback, Value data) {
  return v8::Function::New(isolate->GetCurrentContext(), callback, data, 0, v8::ConstructorBehavior::kThrow)
      .ToLocalChecked();
}

void joinMethods(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  call.GetReturnValue().Set(newFunction(isolate, callBoth, js::toJsArray(isolate, {call[0], call[1]})));
}

/** V8 lets stepping pass over a script only if it belongs to a context, and those of a snapshot belong to none. */
void adoptRuntimeScripts(v8::Isolate* isolate) {
  constexpr size_t kScriptsInSnapshot = 2;
  for (size_t i = 0; i < kScriptsInSnapshot; i++) {
    isolate->GetDataFromSnapshotOnce<v8::Data>(i).ToLocalChecked().As<v8::UnboundScript>()->BindToCurrentContext();
  }
}

/** Whether the script has called the runtime. V8 would put a pause off there, and lose it in `Atomics.wait`. */
bool isInCallOfRuntime(v8::Isolate* isolate) {
  constexpr int kFramesSearched = 64;
  const auto stack = v8::StackTrace::CurrentStackTrace(isolate, kFramesSearched);
  for (int i = 0; i < stack->GetFrameCount(); i++) {
    const auto name = stack->GetFrame(isolate, i)->GetScriptName();
    if (name.IsEmpty() || !js::isRuntimeScript(js::toUtf8(isolate, name))) return i > 0;
  }
  return false;
}

class InspectorAgent final : public Agent, v8_inspector::V8InspectorClient {
 public:
  InspectorAgent(js::Realm& realm, wire::Job::Reader job)
      : realm_(realm),
        isolate_(realm.isolate()),
        link_(realm.surroundings().link()),
        waiting_(job.getWaitsForDebugger()),
        inspector_(v8_inspector::V8Inspector::create(isolate_, this)) {
    const v8::HandleScope scope(isolate_);
    const auto script = job.getScript();
    const WideText name(isolate_,
                        js::toJs(isolate_, (script.getName().size() > 0 ? script.getName() : script.getPath()).cStr()));
    inspector_->contextCreated({.context = realm.context(),
                                .group = Conversation::kContextGroup,
                                .name = name.view(),
                                .origin = {},
                                .auxiliaryData = viewOf(R"({"isDefault":true})"),
                                .hasMemoryOnConsole = false});
    if (realm.node == nullptr) adoptRuntimeScripts(isolate_);
    const Value self = v8::External::New(isolate_, this, v8::kExternalPointerTypeTagDefault);
    realm.call(js::Hook::kStartInspecting, {newFunction(isolate_, joinMethods, {}),
                                            newFunction(isolate_, native<&InspectorAgent::awaitStart>, self),
                                            newFunction(isolate_, native<&InspectorAgent::reportError>, self)});
  }

  void serve() override {
    // A debugger must not see a global object that is only half made.
    if (!started_) {
      link_.vitals().take(ipc::Vitals::kInspect);
      return;
    }
    const v8::HandleScope scope(isolate_);
    if (profiler_) profiler_->sampleIfWanted();
    if (isOverdue()) {
      deadline_ = kNever;
      isolate_->TerminateExecution();
      return;
    }
    if (link_.vitals().take(ipc::Vitals::kInspect)) fetch();
    while (auto command = takeCommand()) {
      const bool wasBusy = std::exchange(busy_, true);
      depth_++;
      obey(*command);
      depth_--;
      busy_ = wasBusy;
      // The task that follows runs the microtasks that an evaluation has left.
      if (!paused_) realm_.io.post(js::Io::Phase::kPoll, [] {});
    }
    if (depth_ == 0) ended_.clear();
  }

  bool wantsInterrupt() override {
    Profiler* profiler = sampled_;
    return isOverdue() || (profiler != nullptr && profiler->wantsSample());
  }

 private:
  struct Command {
    wire::Command::Which kind;
    uint32_t session;
    bool breaks = false;
    int id = 0;
    std::string method{};
    std::string text{};
  };

  template <void (InspectorAgent::*Method)(Call)>
  static void native(Call call) {
    void* self = call.Data().As<v8::External>()->Value(v8::kExternalPointerTypeTagDefault);
    (static_cast<InspectorAgent*>(self)->*Method)(call);
  }

  /** Given false, it leaves the pause to a later call. */
  void awaitStart(Call call) {
    started_ = true;
    link_.vitals().requests |= ipc::Vitals::kInspect;
    serve();
    serveWhile(waiting_);
    if (!breaks_ || call[0]->IsFalse()) return;
    for (const auto& [number, conversation] : conversations_) conversation->pauseAtFirstLine();
  }

  /** As text, since V8 shows the thrown value only for scripts that a browser has marked as readable. */
  void reportError(Call call) {
    const WideText text(isolate_, call[0]);
    const WideText url(isolate_, call[1]);
    inspector_->exceptionThrown(realm_.context(), text.view(), {}, text.view(), url.view(), js::toIndex(call[2]),
                                js::toIndex(call[3]), nullptr, 0);
  }

  void fetch() {
    const auto answer = link_.call(link_.supervisor().castAs<wire::Debugging>().takeCommandsRequest(ipc::sizeHint()));
    for (const auto sent : answer.getCommands()) {
      Command& command = commands_.emplace_back(sent.which(), sent.getSession());
      if (sent.isRun()) command.breaks = sent.getRun().getBreaks();
      if (!sent.isMessage()) continue;
      command.id = sent.getMessage().getId();
      command.method = ipc::toString(sent.getMessage().getMethod());
      command.text = ipc::toString(sent.getMessage().getText());
    }
  }

  /** Commands run in order, but for those that get a debugger out of an evaluation that never ends. */
  std::optional<Command> takeCommand() {
    const auto next = std::ranges::find_if(commands_, [this](const Command& command) {
      const bool rescues = command.method == "Debugger.pause" || command.method == "Runtime.terminateExecution";
      return !busy_ || (rescues && conversations_.contains(command.session));
    });
    if (next == commands_.end()) return std::nullopt;
    Command command = std::move(*next);
    commands_.erase(next);
    return command;
  }

  void obey(const Command& command) {
    switch (command.kind) {
      case wire::Command::ATTACH:
        conversations_[command.session] = std::make_unique<Conversation>(*inspector_, link_, command.session);
        return;
      case wire::Command::DETACH:
        if (command.session == profiledFor_) stopProfiling();
        ended_.emplace_back(std::move(conversations_.extract(command.session).mapped()))->hangUp();
        return;
      case wire::Command::RUN:
        waiting_ = false;
        breaks_ = command.breaks;
        return;
      case wire::Command::MESSAGE:
        Conversation& conversation = *conversations_.at(command.session);
        if (command.method.starts_with("Profiler.")) return obeyAsProfiler(conversation, command);
        if (command.method == "Debugger.pause" && !paused_ && isInCallOfRuntime(isolate_)) {
          return conversation.pauseHere(command.id);
        }
        if (const auto timeout = timeoutOf(command)) return dispatchWithin(*timeout, conversation, command);
        conversation.dispatch(command.method, command.text);
    }
  }

  static std::optional<Duration> timeoutOf(const Command& command) {
    if (command.method != "Runtime.evaluate" && command.method != "Debugger.evaluateOnCallFrame") return std::nullopt;
    json params = json::parse(command.text)["params"];
    if (!params.is_object() || !params["timeout"].is_number()) return std::nullopt;
    return std::chrono::duration_cast<Duration>(Milliseconds(std::clamp(params["timeout"].get<double>(), 0.0, 1e9)));
  }

  /** DevTools previews whatever is being typed, under a timeout that V8 would keep on another thread. */
  void dispatchWithin(Duration timeout, Conversation& conversation, const Command& command) {
    deadline_ = Clock::now() + timeout;
    if (!profiler_) interrupts::repeat(kDeadlineCheck);
    conversation.dispatch(command.method, command.text);
    if (deadline_.exchange(kNever) == kNever) isolate_->CancelTerminateExecution();
    if (!profiler_) interrupts::repeat({});
  }

  bool isOverdue() const { return Clock::now() >= deadline_.load(); }

  /** V8 gets none of this domain, or `console.profile()` would have it start a thread. */
  void obeyAsProfiler(Conversation& conversation, const Command& command) {
    const auto refuse = [&](const char* why) {
      conversation.answer(command.id, "error", {{"code", -32000}, {"message", why}});
    };
    const bool isOwn = command.session == profiledFor_;
    json result = json::object();
    if (command.method == "Profiler.setSamplingInterval") {
      json params = json::parse(command.text)["params"];
      if (!params.is_object() || !params["interval"].is_number_unsigned()) return refuse("Invalid interval");
      interval_ = std::chrono::microseconds(std::min<uint64_t>(params["interval"].get<uint64_t>(), 1'000'000));
    } else if (command.method == "Profiler.start") {
      if (profiler_ && !isOwn) return refuse("Another debugger is recording a profile");
      if (!profiler_) startProfiling(command.session);
    } else if (command.method == "Profiler.stop") {
      if (!isOwn) return refuse("No profile is being recorded");
      result["profile"] = profiler_->finish();
      stopProfiling();
    } else if (command.method == "Profiler.disable") {
      if (isOwn) stopProfiling();
    } else if (command.method != "Profiler.enable") {
      return refuse("Bulkhead does not record coverage");
    }
    conversation.answer(command.id, "result", std::move(result));
  }

  void startProfiling(uint32_t session) {
    profiledFor_ = session;
    profiler_ = std::make_unique<Profiler>(isolate_, link_.vitals().pulse, interval_);
    profiler_->setPaused(paused_ || waiting_);
    sampled_ = profiler_.get();
  }

  void stopProfiling() {
    sampled_ = nullptr;
    profiler_.reset();
    profiledFor_.reset();
  }

  /** Does only what the supervisor asks, which is also how commands arrive. */
  void serveWhile(const bool& holds) {
    std::atomic<uint32_t>& requests = link_.vitals().requests;
    const bool wasBusy = std::exchange(busy_, false);
    if (profiler_) profiler_->setPaused(true);
    while (holds) {
      realm_.surroundings().serveRequests();
      // A request signal changes the word, and then interrupts the wait.
      const uint32_t seen = requests;
      if (holds && (seen & ipc::Vitals::kUrgent) == 0) syscall(SYS_futex, &requests, FUTEX_WAIT, seen, nullptr);
    }
    if (profiler_) profiler_->setPaused(false);
    busy_ = wasBusy;
  }

  void runMessageLoopOnPause(int /*group*/) override {
    paused_ = true;
    deadline_ = kNever;
    serveWhile(paused_);
  }

  void quitMessageLoopOnPause() override { paused_ = false; }

  v8::Local<v8::Context> ensureDefaultContextInGroup(int /*group*/) override { return realm_.context(); }

  double currentTimeMs() override { return Milliseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

  Text resourceNameToUrl(const StringView& name) override {
    const auto* units = static_cast<const uint16_t*>(name.characters);
    if (name.is8Bit || name.length == 0 || units[0] != '/') return nullptr;
    const v8::HandleScope scope(isolate_);
    auto path = v8::String::NewFromTwoByte(isolate_, units, v8::NewStringType::kNormal, static_cast<int>(name.length));
    return v8_inspector::StringBuffer::create(viewOf(urlOfScript(js::toUtf8(isolate_, path.ToLocalChecked()))));
  }

  /** V8's own generator is the same in every fork. */
  int64_t generateUniqueId() override {
    int64_t id = 0;
    std::ignore = getrandom(&id, sizeof id, 0);
    return id;
  }

  js::Realm& realm_;
  v8::Isolate* isolate_;
  ipc::Link& link_;
  bool started_ = false;
  bool waiting_;
  bool breaks_ = false;
  bool paused_ = false;
  /** A command is running, and has not paused. */
  bool busy_ = false;
  unsigned depth_ = 0;
  std::list<Command> commands_;
  /** Of the evaluation that is running. */
  std::atomic<Clock::time_point> deadline_ = kNever;

  Duration interval_ = std::chrono::milliseconds(1);
  std::optional<uint32_t> profiledFor_;
  std::unique_ptr<Profiler> profiler_;
  /** The same, for the signal handler. */
  std::atomic<Profiler*> sampled_ = nullptr;

  std::unique_ptr<v8_inspector::V8Inspector> inspector_;
  std::map<uint32_t, std::unique_ptr<Conversation>> conversations_;
  /** Kept while any command is still running. */
  std::vector<std::unique_ptr<Conversation>> ended_;
};

}  // namespace

std::unique_ptr<Agent> Agent::create(js::Realm& realm, wire::Job::Reader job) {
  return std::make_unique<InspectorAgent>(realm, job);
}

}  // namespace bulkhead
