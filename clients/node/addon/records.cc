#include "clients/node/addon/records.h"

#include "clients/node/addon/handles.h"
#include "clients/node/addon/host.h"
#include "clients/node/addon/state.h"

namespace bulkhead::addon {
namespace {

std::string toText(Napi::Value text) { return text.IsUndefined() ? "" : text.As<Napi::String>().Utf8Value(); }

void forEach(Napi::Value list, const auto& visit) {
  if (list.IsUndefined()) return;
  const auto array = list.As<Napi::Array>();
  for (uint32_t i = 0, length = array.Length(); i < length; i++) visit(array.Get(i));
}

/** Of what `Object.entries` gives. */
void forEachEntry(Napi::Value entries, const auto& visit) {
  forEach(entries,
          [&](Napi::Value entry) { visit(toText(entry.As<Napi::Array>().Get(0U)), entry.As<Napi::Array>().Get(1U)); });
}

std::vector<std::string> toTexts(Napi::Value list) {
  std::vector<std::string> texts;
  forEach(list, [&](Napi::Value text) { texts.push_back(toText(text)); });
  return texts;
}

void readSandbox(Napi::Object from, core::SandboxOptions& options, const std::shared_ptr<Loop>& loop) {
  options.limits = toLimits(from.Get("limits"));
  forEachEntry(from.Get("permissions"), [&](const std::string& name, Napi::Value list) {
    core::permissionList(options.permissions, name) = toTexts(list);
  });
  forEachEntry(from.Get("env"), [&](const std::string& name, Napi::Value text) { options.env[name] = toText(text); });
  options.cwd = toText(from.Get("cwd"));
  options.name = toText(from.Get("name"));
  options.stop = toStopToken(from.Get("stop"));
  options.isNode = from.Get("node").ToBoolean();
  options.isLive = from.Get("live").ToBoolean();
  if (const Napi::Value files = from.Get("files"); !files.IsUndefined()) {
    Files& into = options.files.emplace();
    forEachEntry(files, [&](const std::string& name, Napi::Value contents) { into[name] = toView(contents); });
  }
  if (const Napi::Value packages = from.Get("packages"); !packages.IsUndefined()) {
    const auto given = packages.As<Napi::Object>();
    options.packages = {.from = toText(given.Get("from")), .allow = toTexts(given.Get("allow"))};
  }
  forEachEntry(from.Get("modules"),
               [&](const std::string& name, Napi::Value source) { options.modules[name] = toText(source); });
  forEachEntry(from.Get("functions"), [&](const std::string& name, Napi::Value isAsync) {
    options.functions.push_back({name, isAsync.ToBoolean()});
  });
  options.hasLoadModule = from.Get("hasLoadModule").ToBoolean();
  options.hasFetch = from.Get("hasFetch").ToBoolean();
  options.hasLog = from.Get("hasLog").ToBoolean();
  options.host = createHost(from.Get("host").As<Napi::Object>(), loop);
  options.streamsUploads = true;
}

Napi::Object withUsage(Napi::Object object, const Usage& usage) {
  object.Set("cpuMs", usage.cpuMs);
  object.Set("wallMs", usage.wallMs);
  object.Set("peakBytes", static_cast<double>(usage.peakBytes));
  return object;
}

}  // namespace

Limits toLimits(Napi::Value limits) {
  Limits result;
  forEachEntry(limits,
               [&](const std::string& name, Napi::Value value) { core::setLimit(result, name, value.ToNumber()); });
  return result;
}

std::stop_token toStopToken(Napi::Value stop) {
  return stop.IsUndefined() ? std::stop_token() : stop.As<Stop>().Data()->get_token();
}

StartOptions toStartOptions(Napi::Object options) {
  const auto count = [&](const char* name) {
    const Napi::Value value = options.Get(name);
    return value.IsUndefined() ? std::nullopt : std::optional(value.ToNumber().Uint32Value());
  };
  return {
      .program = toText(options.Get("program")), .maxSandboxes = count("maxSandboxes"), .maxQueue = count("maxQueue")};
}

core::SandboxOptions toSandboxOptions(Napi::Object options, const std::shared_ptr<Loop>& loop) {
  core::SandboxOptions result;
  readSandbox(options, result, loop);
  return result;
}

core::TemplateOptions toTemplateOptions(Napi::Object options, const std::shared_ptr<Loop>& loop) {
  core::TemplateOptions result;
  readSandbox(options, result, loop);
  result.setup = toText(options.Get("setup"));
  result.filename = toText(options.Get("filename"));
  return result;
}

core::ExecOptions toExecOptions(Napi::Object options, const std::shared_ptr<Loop>& loop) {
  core::ExecOptions result;
  readSandbox(options, result, loop);
  result.source = toView(options.Get("source"));
  result.input = toView(options.Get("stdin"));
  result.filename = toText(options.Get("filename"));
  result.args = toTexts(options.Get("args"));
  return result;
}

std::string_view toView(Napi::Value bytes) {
  const auto array = bytes.As<Napi::Uint8Array>();
  return asText({array.Data(), array.ElementLength()});
}

std::optional<std::vector<core::Loan>> toLoans(Napi::Value parcel) {
  const Napi::Value list = parcel.IsUndefined() ? parcel : parcel.As<Napi::Object>().Get("loans");
  if (list.IsUndefined()) return std::nullopt;
  std::vector<core::Loan> loans;
  forEach(list, [&](Napi::Value number) {
    const int32_t link = number.As<Napi::Number>();
    loans.push_back({.link = static_cast<uint32_t>(std::abs(link)), .isStream = link < 0});
  });
  return loans;
}

Napi::Value toParcel(Napi::Env env, core::Incoming& value, size_t maxBytes, const std::shared_ptr<Loop>& loop) {
  const Napi::Value plain = State::of(env).tapes.toParcel(value.clone, maxBytes);
  if (!value.links) return plain;
  auto links = Napi::Array::New(env);
  for (uint32_t i = 0; auto& link : *value.links) {
    links.Set(i++, Handle::create(env, {.loop = loop, .callable = std::move(link), .weight = Handle::kWeightOfLink}));
  }
  auto parcel = plain.IsUndefined() ? Napi::Array::New(env) : plain.As<Napi::Array>();
  parcel.Set("links", links);
  return parcel;
}

Napi::Value toBuffer(Napi::Env env, std::string_view bytes) {
  return Napi::Buffer<char>::Copy(env, bytes.data(), bytes.size());
}

core::Cause toCause(Napi::Value boxed) {
  return std::make_shared<Napi::ObjectReference>(Napi::Persistent(boxed.As<Napi::Object>()));
}

Napi::Object toJs(Napi::Env env, const Usage& usage) { return withUsage(Napi::Object::New(env), usage); }

Napi::Object toJs(Napi::Env env, const Outcome& outcome) {
  auto object = Napi::Object::New(env);
  object.Set("reason", toJs(env, toString(outcome.reason)));
  return withUsage(object, outcome);
}

Napi::Object toJs(Napi::Env env, const ExecResult& result) {
  auto object = toJs(env, static_cast<const Outcome&>(result));
  object.Set("exitCode", result.exitCode);
  object.Set("stdout", result.out);
  object.Set("stderr", result.err);
  if (!result.error.empty()) object.Set("error", result.error);
  if (!result.files) return object;
  auto files = Napi::Array::New(env);
  for (uint32_t i = 0; const auto& [name, contents] : *result.files) {
    auto entry = Napi::Array::New(env, 2);
    entry.Set(0U, name);
    entry.Set(1U, toBuffer(env, contents));
    files.Set(i++, entry);
  }
  object.Set("files", files);
  return object;
}

Napi::Object toJs(Napi::Env env, const Stats& stats) {
  auto stops = Napi::Object::New(env);
  for (const auto& [reason, count] : stats.stops) stops.Set(toJs(env, toString(reason)), count);
  auto object = Napi::Object::New(env);
  object.Set("sandboxes", stats.sandboxes);
  object.Set("queued", stats.queued);
  object.Set("calls", stats.calls);
  object.Set("openCalls", stats.openCalls);
  object.Set("stops", stops);
  object.Set("memoryBytes", stats.memoryBytes);
  return object;
}

Napi::Value toJs(Napi::Env env, const core::CallFailure& failure) {
  auto logs = Napi::Array::New(env);
  for (uint32_t i = 0; const auto& [level, text] : failure.logs) {
    auto log = Napi::Object::New(env);
    log.Set("level", level);
    log.Set("text", text);
    logs.Set(i++, log);
  }
  auto record = Napi::Object::New(env);
  record.Set("reason", toJs(env, toString(failure.reason)));
  record.Set("name", failure.name);
  record.Set("message", failure.message);
  record.Set("stack", failure.stack);
  record.Set("logs", logs);
  record.Set("usage", toJs(env, failure.usage));
  record.Set("isRuntimeGone", failure.isRuntimeGone);
  record.Set("isSandboxClosed", failure.isSandboxClosed);
  if (failure.fileError != 0) record.Set("code", uv_err_name(-failure.fileError));
  if (failure.cause) record.Set("cause", static_cast<Napi::ObjectReference*>(failure.cause.get())->Get(0U));
  if (failure.exitCode) record.Set("exitCode", *failure.exitCode);
  State& state = State::of(env);
  try {
    if (!failure.thrown.empty()) record.Set("packed", state.tapes.toParcel(failure.thrown, failure.thrown.size()));
  } catch (const clone::CloneFault&) {  // NOLINT(bugprone-empty-catch): that must not hide the failure.
  }
  return state.createFailure.Call({record});
}

}  // namespace bulkhead::addon
