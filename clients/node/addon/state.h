#pragma once

#include <unordered_map>

#include "clients/cpp/core/core.h"
#include "clients/node/addon/tapes.h"

namespace bulkhead::addon {

/** A host call that JavaScript has yet to answer. */
struct Question {
  const core::Host* host;
  core::Reply reply;
};

/** By ticket. A number needs no finalizer, which could not run during a blocking call. */
using Questions = std::unordered_map<int64_t, Question>;

/** What the addon has for each thread that loads it. */
struct State {
  static State& of(Napi::Env env) { return *env.GetInstanceData<State>(); }

  Tapes tapes;
  /** Makes a SandboxError of a record. */
  Napi::FunctionReference createFailure{};
  /** Shared with each host, which may be destroyed later than this is. */
  std::shared_ptr<Questions> questions = std::make_shared<Questions>();
  int64_t lastTicket = 0;
};

}  // namespace bulkhead::addon
