#include <ranges>

#include "clients/cpp/api/dispatcher.h"
#include "clients/cpp/api/host.h"

namespace bulkhead::inline client {
namespace {

using SandboxPointer = std::shared_ptr<core::Sandbox>;
using TemplatePointer = std::shared_ptr<core::Template>;

template <typename T>
T* unlessMoved(const std::shared_ptr<T>& pointer) {
  if (!pointer) throw std::logic_error("this object has been moved from");
  return pointer.get();
}

core::Call callOf(core::Call::Kind kind, std::string_view name, std::string_view source, const auto& options) {
  return {.kind = kind, .name = name, .source = source, .limits = options.limits, .stop = options.stop};
}

Value globalsOf(const RunOptions& options) { return options.globals.empty() ? Value() : Value(options.globals); }

Value block(Linker& linker, core::Sandbox& sandbox, const core::Call& call, Value value = {}) {
  return Dispatcher::block<core::Incoming>(linker.calling(sandbox, call, std::move(value)),
                                           linker.reading(sandbox, call.limits));
}

std::future<Value> promise(Dispatcher& dispatcher, Linker& linker, core::Sandbox& sandbox, const core::Call& call,
                           Value value) {
  return dispatcher.promise<core::Incoming>(linker.calling(sandbox, call, std::move(value)),
                                            linker.reading(sandbox, call.limits));
}

std::string actOnFile(core::Sandbox& sandbox, core::FileAction action, const std::string& name,
                      std::string_view contents = {}) {
  return Dispatcher::block<std::string>(std::bind_front(&core::Sandbox::file, &sandbox, action, name, contents));
}

/** The dispatcher's `begin` and `convert`. */
template <typename Origin>
auto spawning(Dispatcher& dispatcher, Origin& origin, SandboxOptions& options) {
  if (options.live) dispatcher.startThread();
  const auto linker = std::make_shared<Linker>();
  return std::pair(std::bind_front(&Origin::spawn, &origin, toCore(std::move(options), linker)),
                   dispatcher.wrapper<Sandbox>(linker));
}

auto executing(core::Runtime& runtime, std::string_view source, const ExecOptions& options) {
  return std::bind_front(&core::Runtime::exec, &runtime, toCore(source, options));
}

}  // namespace

// Sandbox

Sandbox::Sandbox(std::shared_ptr<Dispatcher> dispatcher, SandboxPointer core, std::shared_ptr<Linker> linker)
    : dispatcher_(std::move(dispatcher)), core_(std::move(core)), linker_(std::move(linker)) {}

Sandbox& Sandbox::operator=(Sandbox other) noexcept {
  linker_.swap(other.linker_);
  dispatcher_.swap(other.dispatcher_);
  core_.swap(other.core_);
  return *this;
}

Sandbox::~Sandbox() {
  const core::Blocking blocking;
  if (core_) core_->close(nullptr, &blocking);
}

Value Sandbox::run(std::string_view body, const RunOptions& options) {
  return block(*unlessMoved(linker_), *unlessMoved(core_), callOf(core::Call::kRun, options.filename, body, options),
               globalsOf(options));
}

std::future<Value> Sandbox::runAsync(std::string_view body, const RunOptions& options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  return promise(dispatcher, *linker_, *core_, callOf(core::Call::kRun, options.filename, body, options),
                 globalsOf(options));
}

Value Sandbox::eval(std::string_view cell, const RunOptions& options) {
  return block(*unlessMoved(linker_), *unlessMoved(core_), callOf(core::Call::kEval, options.filename, cell, options),
               globalsOf(options));
}

std::future<Value> Sandbox::evalAsync(std::string_view cell, const RunOptions& options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  return promise(dispatcher, *linker_, *core_, callOf(core::Call::kEval, options.filename, cell, options),
                 globalsOf(options));
}

void Sandbox::load(std::string_view source, const LoadOptions& options) {
  block(*unlessMoved(linker_), *unlessMoved(core_), callOf(core::Call::kLoad, options.filename, source, options));
}

std::future<void> Sandbox::loadAsync(std::string_view source, const LoadOptions& options) {
  const core::Call call = callOf(core::Call::kLoad, options.filename, source, options);
  return unlessMoved(dispatcher_)
      ->promise<core::Incoming>(linker_->calling(*core_, call, {}), [](const core::Incoming&) {});
}

Value Sandbox::call(std::string_view name, const Arguments& arguments, const CallOptions& options) {
  return block(*unlessMoved(linker_), *unlessMoved(core_), callOf(core::Call::kCall, name, {}, options), arguments);
}

std::future<Value> Sandbox::callAsync(std::string_view name, const Arguments& arguments, const CallOptions& options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  return promise(dispatcher, *linker_, *core_, callOf(core::Call::kCall, name, {}, options), arguments);
}

std::string Sandbox::readFile(const std::string& name) {
  return actOnFile(*unlessMoved(core_), core::FileAction::kRead, name);
}

void Sandbox::writeFile(const std::string& name, std::string_view contents) {
  actOnFile(*unlessMoved(core_), core::FileAction::kWrite, name, contents);
}

std::vector<std::string> Sandbox::listFiles(const std::string& folder) {
  std::string list = actOnFile(*unlessMoved(core_), core::FileAction::kList, folder);
  if (!list.empty()) list.pop_back();
  return list | std::views::split('\0') | std::ranges::to<std::vector<std::string>>();
}

void Sandbox::removeFile(const std::string& name) { actOnFile(*unlessMoved(core_), core::FileAction::kRemove, name); }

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
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  auto [begin, wrap] = spawning(dispatcher, *core_, options);
  return Dispatcher::block<SandboxPointer>(std::move(begin), std::move(wrap));
}

std::future<Sandbox> Template::spawnAsync(SandboxOptions options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  auto [begin, wrap] = spawning(dispatcher, *core_, options);
  return dispatcher.promise<SandboxPointer>(std::move(begin), std::move(wrap));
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
  auto [begin, wrap] = spawning(dispatcher, dispatcher.runtime(), options);
  return Dispatcher::block<SandboxPointer>(std::move(begin), std::move(wrap));
}

std::future<Sandbox> Runtime::spawnAsync(SandboxOptions options) {
  Dispatcher& dispatcher = *unlessMoved(dispatcher_);
  auto [begin, wrap] = spawning(dispatcher, dispatcher.runtime(), options);
  return dispatcher.promise<SandboxPointer>(std::move(begin), std::move(wrap));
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

void Runtime::close(std::chrono::milliseconds drain) {
  if (dispatcher_) dispatcher_->runtime().drain(static_cast<double>(drain.count()));
  close();
}

Stats Runtime::stats() const { return unlessMoved(dispatcher_)->runtime().stats(); }

int Runtime::pid() const { return unlessMoved(dispatcher_)->runtime().pid(); }

}  // namespace bulkhead::inline client
