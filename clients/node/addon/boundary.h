#pragma once

#include <napi.h>

#include "ipc/clone/fault.h"

namespace bulkhead::addon {

inline Napi::Error createCloneError(Napi::Env env, const clone::CloneFault& error) {
  const auto type = env.Global().Get("DOMException").As<Napi::Function>();
  return {env, type.New({Napi::String::New(env, error.what()), Napi::String::New(env, "DataCloneError")})};
}

/** Exports a function, whose exceptions become JavaScript's. */
template <auto function>
void define(Napi::Object exports, const char* name) {
  constexpr auto kTranslating = +[](const Napi::CallbackInfo& info) {
    try {
      return function(info);
    } catch (const Napi::Error&) {
      throw;
    } catch (const clone::CloneFault& error) {
      throw createCloneError(info.Env(), error);
    } catch (const std::invalid_argument& error) {
      throw Napi::TypeError::New(info.Env(), error.what());
    } catch (const std::exception& error) {
      throw Napi::Error::New(info.Env(), error.what());
    }
  };
  exports.Set(name, Napi::Function::New<kTranslating>(exports.Env(), name));
}

}  // namespace bulkhead::addon
