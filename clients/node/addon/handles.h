#pragma once

#include "clients/node/addon/loop.h"

// The core's objects as JavaScript holds them.
namespace bulkhead::addon {

template <typename T>
T& unwrap(Napi::Value handle) {
  return *handle.As<Napi::External<T>>().Data();
}

/** Of a sandbox, a link or a template. One of the first and last kinds is closed when this is collected. */
struct Handle {
  // These tell the collector what a small object stands for, so that forgotten ones do not pile up.
  static constexpr int64_t kWeightOfProcess = 512 * kKiB;
  static constexpr int64_t kWeightOfLink = 16 * kKiB;

  static Napi::Value create(Napi::Env env, Handle handle) {
    Napi::MemoryManagement::AdjustExternalMemory(env, handle.weight);
    return Napi::External<Handle>::New(env, new Handle(std::move(handle)), [](Napi::Env env, Handle* held) {
      if (held->retire(env)) {
        if (held->sandbox != nullptr) held->sandbox->close(nullptr);
        if (held->origin) held->origin->close(nullptr);
      }
      delete held;
    });
  }

  /** True the first time. */
  bool retire(Napi::Env env) {
    if (weight == 0) return false;
    Napi::MemoryManagement::AdjustExternalMemory(env, -std::exchange(weight, 0));
    return true;
  }

  std::shared_ptr<Loop> loop;
  /** The sandbox or the link. Null for a link that has been dropped. */
  std::shared_ptr<core::Callable> callable{};
  core::Sandbox* sandbox = nullptr;
  std::shared_ptr<core::Template> origin{};
  int64_t weight = kWeightOfProcess;
};

}  // namespace bulkhead::addon
