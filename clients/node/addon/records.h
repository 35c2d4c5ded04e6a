#pragma once

#include <napi.h>

#include "clients/cpp/core/core.h"

// Between the core's structs and JavaScript's objects. src/options.ts has checked the types of what comes in.
namespace bulkhead::addon {

using Stop = Napi::External<std::stop_source>;

Limits toLimits(Napi::Value limits);
std::stop_token toStopToken(Napi::Value stop);
StartOptions toStartOptions(Napi::Object options);
core::SandboxOptions toSandboxOptions(Napi::Object options);
core::TemplateOptions toTemplateOptions(Napi::Object options);
/** It points into the buffers of `options`. */
core::ExecOptions toExecOptions(Napi::Object options);
FetchResponse toResponse(Napi::Object response);

/** Keeps a host function's exception, which comes in an array since it need not be an object. */
core::Cause toCause(Napi::Value boxed);

Napi::Object toJs(Napi::Env env, const Usage& usage);
Napi::Object toJs(Napi::Env env, const Outcome& outcome);
Napi::Object toJs(Napi::Env env, const ExecResult& result);
Napi::Object toJs(Napi::Env env, const FetchRequest& request);
/** A SandboxError. */
Napi::Value toJs(Napi::Env env, const core::CallFailure& failure);

inline Napi::String toJs(Napi::Env env, std::string_view text) {
  return Napi::String::New(env, text.empty() ? "" : text.data(), text.size());
}

}  // namespace bulkhead::addon
