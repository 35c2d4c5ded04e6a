#include "clients/node/addon/records.h"

#include "clients/node/addon/host.h"
#include "clients/node/addon/state.h"

namespace bulkhead::addon {
namespace {

std::string toText(Napi::Value text) { return text.IsUndefined() ? "" : text.As<Napi::String>().Utf8Value(); }

std::string_view toView(Napi::Value value) {
  const auto bytes = value.As<Napi::Uint8Array>();
  return asText({bytes.Data(), bytes.ElementLength()});
}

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

void readCommon(Napi::Object from, core::CommonOptions& options) {
  options.limits = toLimits(from.Get("limits"));
  forEachEntry(from.Get("permissions"), [&](const std::string& name, Napi::Value list) {
    core::permissionList(options.permissions, name) = toTexts(list);
  });
  forEachEntry(from.Get("env"), [&](const std::string& name, Napi::Value text) { options.env[name] = toText(text); });
  options.cwd = toText(from.Get("cwd"));
  options.name = toText(from.Get("name"));
  options.stop = toStopToken(from.Get("stop"));
}

void readSandbox(Napi::Object from, core::SandboxOptions& options) {
  readCommon(from, options);
  forEachEntry(from.Get("modules"),
               [&](const std::string& name, Napi::Value source) { options.modules[name] = toText(source); });
  const Napi::Value host = from.Get("host");
  if (host.IsUndefined()) return;
  forEachEntry(from.Get("functions"), [&](const std::string& name, Napi::Value isAsync) {
    options.functions.push_back({name, isAsync.ToBoolean()});
  });
  options.hasLoadModule = from.Get("hasLoadModule").ToBoolean();
  options.hasFetch = from.Get("hasFetch").ToBoolean();
  options.hasLog = from.Get("hasLog").ToBoolean();
  options.host = createHost(host.As<Napi::Object>());
}

Napi::Array toPair(Napi::Env env, std::string_view first, std::string_view second) {
  auto pair = Napi::Array::New(env, 2);
  pair.Set(0U, toJs(env, first));
  pair.Set(1U, toJs(env, second));
  return pair;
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

core::SandboxOptions toSandboxOptions(Napi::Object options) {
  core::SandboxOptions result;
  readSandbox(options, result);
  return result;
}

core::TemplateOptions toTemplateOptions(Napi::Object options) {
  core::TemplateOptions result;
  readSandbox(options, result);
  result.setup = toText(options.Get("setup"));
  result.filename = toText(options.Get("filename"));
  return result;
}

core::ExecOptions toExecOptions(Napi::Object options) {
  core::ExecOptions result;
  readCommon(options, result);
  result.source = toView(options.Get("source"));
  result.input = toView(options.Get("stdin"));
  result.filename = toText(options.Get("filename"));
  result.args = toTexts(options.Get("args"));
  return result;
}

FetchResponse toResponse(Napi::Object response) {
  FetchResponse result{.status = response.Get("status").ToNumber(), .statusText = toText(response.Get("statusText"))};
  forEachEntry(response.Get("headers"),
               [&](const std::string& name, Napi::Value value) { result.headers.emplace_back(name, toText(value)); });
  if (const Napi::Value body = response.Get("body"); !body.IsUndefined()) result.body = toView(body);
  return result;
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
  return object;
}

Napi::Object toJs(Napi::Env env, const FetchRequest& request) {
  auto headers = Napi::Array::New(env);
  for (uint32_t i = 0; const auto& [name, value] : request.headers) headers.Set(i++, toPair(env, name, value));
  auto object = Napi::Object::New(env);
  object.Set("method", request.method);
  object.Set("url", request.url);
  object.Set("headers", headers);
  if (request.body) object.Set("body", Napi::Buffer<char>::Copy(env, request.body->data(), request.body->size()));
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
