#pragma once

#include <napi.h>

#include "clients/node/addon/loop.h"

// Between the core's structs and JavaScript's objects. src/options.ts has checked the types of what comes in.
namespace bulkhead::addon {

using Stop = Napi::External<std::stop_source>;

Limits toLimits(Napi::Value limits);
std::stop_token toStopToken(Napi::Value stop);
StartOptions toStartOptions(Napi::Object options);
core::SandboxOptions toSandboxOptions(Napi::Object options, const std::shared_ptr<Loop>& loop);
core::TemplateOptions toTemplateOptions(Napi::Object options, const std::shared_ptr<Loop>& loop);
/** It points into the buffers of `options`. */
core::ExecOptions toExecOptions(Napi::Object options, const std::shared_ptr<Loop>& loop);
std::string_view toView(Napi::Value bytes);

// src/tape.ts has what a parcel says of links.
std::optional<std::vector<core::Loan>> toLoans(Napi::Value parcel);
/** Throws a CloneFault. */
Napi::Value toParcel(Napi::Env env, core::Incoming& value, size_t maxBytes, const std::shared_ptr<Loop>& loop);

/** Keeps a host function's exception, which comes in an array since it need not be an object. */
core::Cause toCause(Napi::Value boxed);

Napi::Object toJs(Napi::Env env, const Usage& usage);
Napi::Object toJs(Napi::Env env, const Outcome& outcome);
Napi::Object toJs(Napi::Env env, const ExecResult& result);
Napi::Object toJs(Napi::Env env, const Stats& stats);
Napi::Value toBuffer(Napi::Env env, std::string_view bytes);
/** A SandboxError. */
Napi::Value toJs(Napi::Env env, const core::CallFailure& failure);

inline Napi::String toJs(Napi::Env env, std::string_view text) {
  return Napi::String::New(env, text.empty() ? "" : text.data(), text.size());
}

}  // namespace bulkhead::addon
