#include "clients/cpp/api/dispatcher.h"
#include "clients/cpp/api/host.h"
#include "clients/cpp/clone/tree.h"

namespace bulkhead::inline client {
namespace {

using SandboxPointer = std::shared_ptr<core::Sandbox>;
using TemplatePointer = std::shared_ptr<core::Template>;

template <typename T>
T* unlessMoved(const std::shared_ptr<T>& pointer) {
  if (!pointer) throw std::logic_error("this object has been moved from");
  return pointer.get();
}

core::CallFailure failureOf(const clone::CloneFault& error) {
  return {.name = errorNameOf(error), .message = error.what()};
}

// Each of these gives a `begin` for the dispatcher, which is used while its arguments last.

template <typename Write>
auto calling(core::Sandbox& sandbox, core::Call call, Write write) {
  return [&sandbox, call = std::move(call), write](core::Done<Bytes> done, const core::Blocking* blocking) mutable {
    clone::CloneWriter writer(sandbox.maxValueBytes(call.limits));
    try {
      write(writer);
    } catch (const clone::CloneFault& error) {
      return done(std::unexpected(failureOf(error)));
    }
    call.value = writer.bytes();
    sandbox.call(call, std::move(done), blocking);
  };
}

auto running(core::Sandbox& sandbox, std::string_view body, const RunOptions& options) {
  const core::Call call{core::Call::kRun, options.filename, body, {}, options.limits, options.stop};
  return calling(sandbox, call, [&options](clone::CloneWriter& writer) {
    if (!options.globals.empty())
      clone::write(writer, options.globals);
    else
      writer.undefined();
  });
}

auto loading(core::Sandbox& sandbox, std::string_view source, const LoadOptions& options) {
  return [&sandbox, source, &options](core::Done<Bytes> done, const core::Blocking* blocking) {
    sandbox.call({core::Call::kLoad, options.filename, source, {}, options.limits, options.stop}, std::move(done),
                 blocking);
  };
}

auto calling(core::Sandbox& sandbox, std::string_view name, const Arguments& arguments, const CallOptions& options) {
  return calling(sandbox, {core::Call::kCall, name, {}, {}, options.limits, options.stop},
                 [&arguments](clone::CloneWriter& writer) {
                   writer.beginArray(arguments.size());
                   for (const Value& argument : arguments) clone::write(writer, argument);
                   writer.end();
                 });
}

template <typename Origin>
auto spawning(Origin& origin, SandboxOptions& options) {
  return std::bind_front(&Origin::spawn, &origin, toCore(std::move(options)));
}

auto executing(core::Runtime& runtime, std::string_view source, const ExecOptions& options) {
  return std::bind_front(
      &core::Runtime::exec, &runtime,
      core::ExecOptions{{options.limits, options.permissions, options.cwd, options.env, options.name, options.stop},
                        source,
                        options.input,
                        options.filename,
                        options.args});
}

/** A result's bytes are the sandbox's, so it is there while they are read. */
auto reading(core::Sandbox& sandbox, const Limits& limits) {
  return [&sandbox, maxBytes = sandbox.maxValueBytes(limits)](Bytes clone) {
    try {
      return clone::decode(clone, maxBytes);
    } catch (const clone::CloneFault& error) {
      const bool isMalformed = error.kind() == clone::CloneFault::Kind::kMalformed;
      throw toError(isMalformed ? sandbox.unreadable(error.what()) : failureOf(error));
    }
  };
}

}  // namespace

// Sandbox

Sandbox::Sandbox(std::shared_ptr<Dispatcher> dispatcher, SandboxPointer core)
    : dispatcher_(std::move(dispatcher)), core_(std::move(core)) {}

Sandbox& Sandbox::operator=(Sandbox other) noexcept {
  dispatcher_.swap(other.dispatcher_);
  core_.swap(other.core_);
  return *this;
}

Sandbox::~Sandbox() {
  const core::Blocking blocking;
  if (core_) core_->close(nullptr, &blocking);
}

Value Sandbox::run(std::string_view body, const RunOptions& options) {
  return Dispatcher::block<Bytes>(running(*unlessMoved(core_), body, options),
                                  reading(*unlessMoved(core_), options.limits));
}

std::future<Value> Sandbox::runAsync(std::string_view body, const RunOptions& options) {
  return unlessMoved(dispatcher_)->promise<Bytes>(running(*core_, body, options), reading(*core_, options.limits));
}

void Sandbox::load(std::string_view source, const LoadOptions& options) {
  Dispatcher::block<Bytes>(loading(*unlessMoved(core_), source, options));
}

std::future<void> Sandbox::loadAsync(std::string_view source, const LoadOptions& options) {
  return unlessMoved(dispatcher_)->promise<Bytes>(loading(*core_, source, options), [](Bytes) {});
}

Value Sandbox::call(std::string_view name, const Arguments& arguments, const CallOptions& options) {
  core::Sandbox& sandbox = *unlessMoved(core_);
  return Dispatcher::block<Bytes>(calling(sandbox, name, arguments, options), reading(sandbox, options.limits));
}

std::future<Value> Sandbox::callAsync(std::string_view name, const Arguments& arguments, const CallOptions& options) {
  return unlessMoved(dispatcher_)
      ->promise<Bytes>(calling(*core_, name, arguments, options), reading(*core_, options.limits));
}

Usage Sandbox::usage() { return Dispatcher::block<Usage>(std::bind_front(&core::Sandbox::usage, unlessMoved(core_))); }

std::future<Usage> Sandbox::usageAsync() {
  return unlessMoved(dispatcher_)->promise<Usage>(std::bind_front(&core::Sandbox::usage, core_));
}

Outcome Sandbox::close() {
  return Dispatcher::block<Outcome>(std::bind_front(&core::Sandbox::close, unlessMoved(core_)));
}

std::future<Outcome> Sandbox::closeAsync() {
  return unlessMoved(dispatcher_)->promise<Outcome>(std::bind_front(&core::Sandbox::close, core_));
}

bool Sandbox::isClosed() const { return !core_ || core_->isClosed(); }

// Template

Template::Template(std::shared_ptr<Dispatcher> dispatcher, TemplatePointer core)
    : dispatcher_(std::move(dispatcher)), core_(std::move(core)) {}

Template& Template::operator=(Template other) noexcept {
  dispatcher_.swap(other.dispatcher_);
  core_.swap(other.core_);
  return *this;
}

Template::~Template() { close(); }

Sandbox Template::spawn(SandboxOptions options) {
  auto wrap = unlessMoved(dispatcher_)->wrapper<Sandbox>();
  return Dispatcher::block<SandboxPointer>(spawning(*core_, options), std::move(wrap));
}

std::future<Sandbox> Template::spawnAsync(SandboxOptions options) {
  return unlessMoved(dispatcher_)->promise<SandboxPointer>(spawning(*core_, options), dispatcher_->wrapper<Sandbox>());
}

void Template::close() {
  const core::Blocking blocking;
  if (core_) core_->close(nullptr, &blocking);
}

// Runtime

Runtime::Runtime(std::shared_ptr<Dispatcher> dispatcher) : dispatcher_(std::move(dispatcher)) {}

Runtime Runtime::start(const StartOptions& options) {
  return Runtime(std::make_shared<Dispatcher>(core::Runtime::start(options)));
}

Runtime Runtime::connect(const std::string& path) {
  return Runtime(std::make_shared<Dispatcher>(core::Runtime::connect(path)));
}

Runtime& Runtime::operator=(Runtime other) noexcept {
  dispatcher_.swap(other.dispatcher_);
  return *this;
}

Runtime::~Runtime() { close(); }

Sandbox Runtime::spawn(SandboxOptions options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  return Dispatcher::block<SandboxPointer>(spawning(dispatcher.runtime(), options), dispatcher.wrapper<Sandbox>());
}

std::future<Sandbox> Runtime::spawnAsync(SandboxOptions options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  return dispatcher.promise<SandboxPointer>(spawning(dispatcher.runtime(), options), dispatcher.wrapper<Sandbox>());
}

Template Runtime::makeTemplate(TemplateOptions options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  return Dispatcher::block<TemplatePointer>(
      std::bind_front(&core::Runtime::makeTemplate, &dispatcher.runtime(), toCore(std::move(options))),
      dispatcher.wrapper<Template>());
}

std::future<Template> Runtime::makeTemplateAsync(TemplateOptions options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  return dispatcher.promise<TemplatePointer>(
      std::bind_front(&core::Runtime::makeTemplate, &dispatcher.runtime(), toCore(std::move(options))),
      dispatcher.wrapper<Template>());
}

ExecResult Runtime::exec(std::string_view source, const ExecOptions& options) {
  return Dispatcher::block<ExecResult>(executing(unlessMoved(dispatcher_)->runtime(), source, options));
}

std::future<ExecResult> Runtime::execAsync(std::string_view source, const ExecOptions& options) {
  return unlessMoved(dispatcher_)->promise<ExecResult>(executing(dispatcher_->runtime(), source, options));
}

void Runtime::close() {
  if (!dispatcher_) return;
  dispatcher_->runtime().close();
  dispatcher_->runtime().join();
}

int Runtime::pid() const { return unlessMoved(dispatcher_)->runtime().pid(); }

}  // namespace bulkhead::inline client
